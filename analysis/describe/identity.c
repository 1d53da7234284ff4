/* An operation's labels, rank and GPUs, in words. Text from the trace is not escaped. */
#include "analysis/describe/describe.h"

#define MOST_GPUS_NAMED 2

static GString *next_part(GString *line)
{
    return line->len ? g_string_append(line, "; ") : line;
}

char *describe_identity(const struct operation *operation)
{
    const struct process *target = operation->target;
    GString *line = g_string_new(target->labels);
    if (target->rank >= 0)
        g_string_append_printf(next_part(line), "rank %d", target->rank);
    if (*operation->gpus)
        g_string_append(next_part(line), operation->gpus);
    return g_string_free(line, FALSE);
}

static void add_ranks(GString *line, const GArray *ranks)
{
    int32_t first = g_array_index(ranks, int32_t, 0);
    int32_t last = g_array_index(ranks, int32_t, ranks->len - 1);
    if (ranks->len == 1)
        g_string_append_printf(line, "rank %d", first);
    else if (ranks->len == 2)
        g_string_append_printf(line, "ranks %d and %d", first, last);
    else if ((guint)(last - first) == ranks->len - 1)
        g_string_append_printf(line, "ranks %d to %d", first, last);
    else
        g_string_append_printf(line, "%u of the ranks %d to %d", ranks->len, first, last);
}

char *describe_identities(const GPtrArray *operations)
{
    g_autoptr(IdentitySum) sum = identity_sum_of(operations);
    GString *line = g_string_new(sum->labels);
    if (sum->ranks->len)
        add_ranks(next_part(line), sum->ranks);
    if (sum->gpus->len > MOST_GPUS_NAMED)
        g_string_append_printf(next_part(line), "%u GPUs", sum->gpus->len);
    else
        for (guint i = 0; i < sum->gpus->len; i++)
            g_string_append(i ? g_string_append(line, ", ") : next_part(line), sum->gpus->pdata[i]);
    return g_string_free(line, FALSE);
}
