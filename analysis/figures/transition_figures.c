#include "analysis/figures/transition_figures.h"

#include "analysis/figures/overlap.h"

static const struct stage *stage_at(const struct transition *transition, guint index)
{
    return &g_array_index(transition->stages, struct stage, index);
}

struct stage stage_sum(const struct transition *transition, const char *name)
{
    struct stage sum = {.name = name};
    for (guint i = transition->stages->len; i-- > 0;) {
        const struct stage *stage = stage_at(transition, i);
        if (!g_str_equal(stage->name, name))
            continue;
        sum.start_ns = stage->start_ns;
        sum.duration_ns += stage->duration_ns;
        sum.bytes += stage->bytes;
    }
    return sum;
}

GArray *stage_sums(const struct transition *transition)
{
    GArray *sums = g_array_new(false, false, sizeof(struct stage));
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < transition->stages->len; i++) {
        const char *name = stage_at(transition, i)->name;
        if (!g_hash_table_add(seen, (void *)name))
            continue;
        struct stage sum = stage_sum(transition, name);
        g_array_append_val(sums, sum);
    }
    return sums;
}

static bool follows_failure(const struct stage *stage)
{
    return g_str_equal(stage->name, STAGE_ROLLBACK) || g_str_equal(stage->name, STAGE_OTHER);
}

const struct stage *transition_stopped_in(const struct transition *transition)
{
    if (transition->status == OPERATION_OK)
        return NULL;
    guint last = transition->stages->len - 1;
    while (transition->status == OPERATION_FAILED && last &&
           follows_failure(stage_at(transition, last)))
        last--;
    return stage_at(transition, last);
}

bool transition_reached_answer(const struct transition *transition)
{
    return transition->status == OPERATION_OK && transition_starts_server(transition) &&
           transition->ready;
}

double transition_named_share(const struct transition *transition)
{
    return 1 - share_of(stage_sum(transition, STAGE_OTHER).duration_ns, transition->duration_ns);
}

bool transition_acts_on_server(const struct transition *transition)
{
    return transition->command != TRANSITION_PUSH && transition->command != TRANSITION_PULL;
}

struct transfer_limit transfer_limit(const struct event_transfer *transfer)
{
    int64_t all_ns = (int64_t)(transfer->network_ns + transfer->cpu_ns + transfer->disk_ns);
    uint64_t most_ns = MAX(transfer->network_ns, MAX(transfer->cpu_ns, transfer->disk_ns));
    const char *name = most_ns == transfer->network_ns ? TRANSFER_LIMIT_NETWORK
                       : most_ns == transfer->cpu_ns   ? TRANSFER_LIMIT_CPU
                                                       : TRANSFER_LIMIT_DISK;
    return (struct transfer_limit){all_ns ? name : NULL, share_of((int64_t)most_ns, all_ns)};
}

static uint64_t larger_stage(const struct transition *transition, const char *one,
                             const char *other)
{
    return MAX(stage_sum(transition, one).bytes, stage_sum(transition, other).bytes);
}

/* A snapshot that leaves the server running moves the same state out and in again. */
uint64_t transition_bytes(const struct transition *transition)
{
    if (!transition_acts_on_server(transition))
        return transition->transfer.data_bytes;
    /* A dump writes all the host's memory, and a restore shares it between CRIU and ckscope. */
    uint64_t restored = stage_sum(transition, STAGE_CRIU_MEMORY).bytes +
                        stage_sum(transition, STAGE_HOST_MEMORY).bytes;
    return larger_stage(transition, STAGE_GPU_CHECKPOINT, STAGE_GPU_RESTORE) +
           MAX(stage_sum(transition, STAGE_CRIU_DUMP).bytes, restored);
}

static bool is_traced_copy(const struct operation *operation)
{
    return action_copies(operation->action) && operation_bytes_known(operation) &&
           !operation_had_nothing_to_copy(operation);
}

const struct operation *transition_first_copy(const struct transition *transition)
{
    for (guint i = 0; i < transition->operations->len; i++) {
        const struct operation *operation = transition->operations->pdata[i];
        if (is_traced_copy(operation))
            return operation;
    }
    return NULL;
}

const struct operation *transition_unstored_copy(const struct transition *transition)
{
    for (guint i = 0; i < transition->operations->len; i++) {
        const struct operation *operation = transition->operations->pdata[i];
        if (is_traced_copy(operation) && !operation_is_stored(operation))
            return operation;
    }
    return NULL;
}

const struct operation *transition_longest_copy(const struct transition *transition,
                                                enum action action)
{
    const struct operation *longest = NULL;
    for (guint i = 0; i < transition->operations->len; i++) {
        const struct operation *operation = transition->operations->pdata[i];
        if (operation->action == action && is_traced_copy(operation) &&
            (!longest || operation->duration_ns > longest->duration_ns))
            longest = operation;
    }
    return longest;
}

double transition_copy_rate(const struct transition *transition, enum action action)
{
    g_autoptr(GPtrArray) copies = g_ptr_array_new();
    double bytes = 0;
    for (guint i = 0; i < transition->operations->len; i++) {
        const struct operation *operation = transition->operations->pdata[i];
        if (operation->action != action || !operation_copied_by_driver(operation))
            continue;
        bytes += operation->bytes;
        g_ptr_array_add(copies, (void *)operation);
    }
    return rate_of(bytes, overlap_of_copies(copies).busy_ns);
}
