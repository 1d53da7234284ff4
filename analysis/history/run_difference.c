/* What differs between two runs of a trend, besides their times. */
#include "analysis/figures/series.h"
#include "analysis/history/trends.h"

/* A phase or a stage. */
struct part {
    const char *name;
    int64_t before_ns;
    int64_t after_ns;
};

static void add_clause(GString *text, const char *what, const char *before, const char *after)
{
    if (*before && *after && !g_str_equal(before, after))
        g_string_append_printf(text, "%s%s %s to %s", text->len ? "; " : "", what, before, after);
}

/* Keeps the part that moved furthest in the direction of the whole, if that is most of the move. */
static void consider(struct part *chief, struct part part, int64_t change_ns)
{
    double share = (double)(part.after_ns - part.before_ns) / change_ns;
    if (share > MAX(0.5, (double)(chief->after_ns - chief->before_ns) / change_ns))
        *chief = part;
}

static struct part chief_stage(const struct transition *before, const struct transition *after)
{
    struct part chief = {0};
    int64_t change_ns = after->duration_ns - before->duration_ns;
    g_autoptr(GArray) stages = stage_sums(change_ns > 0 ? after : before);
    for (guint i = 0; i < stages->len; i++) {
        const char *name = g_array_index(stages, struct stage, i).name;
        struct part part = {name, stage_sum(before, name).duration_ns,
                            stage_sum(after, name).duration_ns};
        consider(&chief, part, change_ns);
    }
    return chief;
}

static struct part chief_phase(const struct run *before, const struct run *after)
{
    struct part chief = {0};
    if (!operation_copied(before->operation) || !operation_copied(after->operation))
        return chief;
    for (enum phase_kind kind = 0; kind < PHASE_KINDS; kind++) {
        struct part part = {phase_kind_name(kind), phase_sum(before->operation, kind).duration_ns,
                            phase_sum(after->operation, kind).duration_ns};
        consider(&chief, part, after->duration_ns - before->duration_ns);
    }
    return chief;
}

static void add_circumstances(GString *text, const struct operation *before,
                              const struct operation *after)
{
    add_clause(text, "mode", mode_name(operation_mode(before)), mode_name(operation_mode(after)));
    add_clause(text, "driver", operation_driver(before), operation_driver(after));
    add_clause(text, "host", before->target->host, after->target->host);
    if (before->host && after->host)
        add_clause(text, "huge pages", before->host->huge_pages, after->host->huge_pages);
}

char *describe_run_difference(const struct run *before, const struct run *after)
{
    GString *text = g_string_new(NULL);
    struct part chief = before->transition ? chief_stage(before->transition, after->transition)
                                           : chief_phase(before, after);
    if (chief.name)
        add_clause(text, format_text("mostly %s,", chief.name).text,
                   format_duration(chief.before_ns).text, format_duration(chief.after_ns).text);
    if (before->bytes && after->bytes && !about_as_many(before->bytes, after->bytes))
        add_clause(text, "size", format_bytes(before->bytes).text, format_bytes(after->bytes).text);
    if (before->operation && after->operation)
        add_circumstances(text, before->operation, after->operation);
    return g_string_free(text, false);
}
