/* The first screen: how long, how many bytes, which phase, and how far from the link's rate. */
#include "analysis/render/text_sections.h"

#define PHASE_BAR_WIDTH 24
#define FEW_SERIES 6 /* a cycle at each of two sizes */
#define MOST_PLAIN_SERIES 24

enum {
    PROCESS_COLUMN = 12,
    BAR_COLUMN = 26,
    REMARK_COLUMN = BAR_COLUMN + PHASE_BAR_WIDTH + 2,
};

bool series_is_featured(const struct report *report, const struct series *series)
{
    if (report->series->len <= FEW_SERIES)
        return true;
    const struct operation *mine = series->typical;
    for (guint i = 0; i < report->series->len; i++) {
        const struct operation *other = ((struct series *)report->series->pdata[i])->typical;
        if (other->action == mine->action && other->status == mine->status &&
            operation_mode(other) == operation_mode(mine) && other->bytes > mine->bytes)
            return false;
    }
    return true;
}

static void print_throughput(struct screen *screen, const struct timeline *timeline,
                             const struct operation *operation)
{
    double rate = rate_of(operation->bytes, operation->duration_ns);
    screen_print(screen, STYLE_PLAIN, "  %7s  %s", format_bytes(operation->bytes).text,
                 format_rate(rate).text);
    struct link link = operation_link(timeline, operation);
    if (link.source != LINK_UNKNOWN)
        screen_print(screen, STYLE_PLAIN, ", %s of the link's %s%s",
                     format_share(share_of(rate, link.rate)).text,
                     link.source == LINK_NOMINAL ? "nominal " : "", format_rate(link.rate).text);
}

static int64_t slowest_call_ns(const struct operation *operation)
{
    const GArray *calls = operation->slowest_calls;
    return calls->len ? g_array_index(calls, struct call, 0).duration_ns : 0;
}

/* Leaves the line open. */
static void print_headline(struct screen *screen, const struct timeline *timeline,
                           const struct operation *operation, struct words who)
{
    screen_print(screen, STYLE_BOLD, "%s", action_name(operation->action));
    screen_tab(screen, PROCESS_COLUMN);
    screen_print(screen, STYLE_PLAIN, "%s", who.text);
    screen_print(screen, STYLE_BOLD, "  %7s", format_duration(operation->duration_ns).text);
    if (operation_copied(operation))
        print_throughput(screen, timeline, operation);
    if (operation->status == OPERATION_FAILED)
        screen_print(screen, STYLE_RED, "  failed: %s", cuda_result_label(operation->result).text);
    if (operation->status == OPERATION_UNFINISHED)
        screen_print(screen, STYLE_RED, "  unfinished%s",
                     operation_target_went_away(operation) ? ""
                                                           : " (the time is up to its last event)");
    if (operation->status != OPERATION_OK && operation->bytes)
        screen_print(screen, STYLE_PLAIN, ", %s copied", format_bytes(operation->bytes).text);
    if (!operation->target_traced && operation->caller)
        screen_print(screen, STYLE_DIM, "  (the caller's wait)");
    if (operation->conversation_unknown && operation->staging_buffers > 0)
        screen_print(screen, STYLE_PLAIN, "  %s of staging mapped in %s",
                     format_bytes(operation->staging_bytes).text,
                     format_duration(slowest_call_ns(operation)).text);
    if (operation->start_missing)
        screen_print(screen, STYLE_YELLOW, "  (its start is missing)");
    if (operation->toggle)
        screen_print(screen, STYLE_PLAIN, "  [toggle]");
    if (operation_mode(operation) != MODE_STOCK)
        screen_print(screen, STYLE_CYAN, "  [boost%s]",
                     operation_mode(operation) == MODE_BOOST_KEPT ? ", kept" : "");
}

static struct words remark_on_copy(const struct operation *operation, const struct phase_sum *copy)
{
    uint32_t threads = copy->copy_threads;
    if (operation_mode(operation) != MODE_STOCK)
        threads = operation->boost->threads;
    return words_printf("%s; %s in memcpy, %s",
                        format_rate(rate_of(operation->bytes, copy->duration_ns)).text,
                        format_share(share_of(copy->memcpy_ns, copy->duration_ns)).text,
                        format_counted(threads, "thread").text);
}

static struct words remark_on(const struct operation *operation, const struct phase_sum *sum)
{
    if (sum->kind == PHASE_COPY)
        return remark_on_copy(operation, sum);
    if (sum->kind == PHASE_ALLOCATE && sum->faults && operation_mode(operation) == MODE_STOCK)
        return format_counted(sum->faults, "page fault");
    if (sum->kind == PHASE_ALLOCATE || sum->kind == PHASE_FREE)
        return words_printf("%s", sum->bytes ? format_bytes(sum->bytes).text : "");
    return sum->calls ? format_counted(sum->calls, "call") : (struct words){""};
}

static void print_phase(struct screen *screen, const struct operation *operation,
                        const struct phase_sum *sum)
{
    double share = share_of(sum->duration_ns, operation->duration_ns);
    screen_print(screen, STYLE_PLAIN, "  %-9s %7s %4s", phase_kind_name(sum->kind),
                 format_duration(sum->duration_ns).text, format_share(share).text);
    int64_t cells = MIN(whole(share * PHASE_BAR_WIDTH), PHASE_BAR_WIDTH);
    if (cells > 0)
        screen_tab(screen, BAR_COLUMN);
    for (int64_t i = 0; i < cells; i++)
        screen_print(screen, STYLE_CYAN, "%s", screen_block(screen));
    struct words remark = remark_on(operation, sum);
    if (*remark.text) {
        screen_tab(screen, REMARK_COLUMN);
        screen_print(screen, STYLE_PLAIN, "%s", remark.text);
    }
    screen_end_line(screen);
}

static struct words remark_on_link(const struct timeline *timeline,
                                   const struct operation *operation)
{
    struct link link = operation_link(timeline, operation);
    if (link.source == LINK_UNKNOWN)
        return words_printf("The link's rate is unknown; `ckscope probe` measures it.");
    bool limits = operation_copy_limit(timeline, operation) == COPY_LIMIT_LINK;
    return words_printf("The link %s: these bytes need %s on it.",
                        limits ? "limits the copy" : "is not the limit",
                        format_duration(time_at(operation->bytes, link.rate)).text);
}

static void print_phases(struct screen *screen, const struct timeline *timeline,
                         const struct operation *operation)
{
    bool refused = operation->status == OPERATION_FAILED && operation->last_call.kind == CALL_NONE;
    if (!action_copies(operation->action) || !operation->phases->len || refused)
        return;
    struct phase_sum sums[PHASE_KINDS];
    unsigned count = phase_sums(operation, sums);
    for (unsigned i = 0; i < count; i++)
        print_phase(screen, operation, &sums[i]);

    int64_t unaccounted = operation_unaccounted_ns(operation);
    screen_print(screen, STYLE_DIM, "  Unaccounted: %s (%s).", format_duration(unaccounted).text,
                 format_share(share_of(unaccounted, operation->duration_ns)).text);
    if (operation_copied(operation))
        screen_print(screen, STYLE_PLAIN, " %s", remark_on_link(timeline, operation).text);
    screen_end_line(screen);
}

static void print_series(struct screen *screen, const struct timeline *timeline,
                         const struct series *series, bool featured)
{
    const GPtrArray *operations = series->operations;
    const struct operation *typical = series->typical;
    struct words who = describe_process(typical->target);
    if (series->targets > 1)
        who = words_printf("%u processes", series->targets);
    print_headline(screen, timeline, typical, who);

    if (operations->len > 1 && (featured || !operation_copied(typical))) {
        const struct operation *shortest = operations->pdata[0];
        const struct operation *longest = operations->pdata[operations->len - 1];
        if (operation_copied(typical) || typical->status != OPERATION_OK)
            screen_end_line(screen);
        screen_print(screen, STYLE_DIM, "  The median of %u, which took %s to %s.", operations->len,
                     format_duration(shortest->duration_ns).text,
                     format_duration(longest->duration_ns).text);
    } else if (operations->len > 1) {
        screen_print(screen, STYLE_DIM, "  median of %u", operations->len);
    }
    screen_end_line(screen);
    if (featured)
        print_phases(screen, timeline, typical);
}

static int by_action_and_size(const void *a, const void *b)
{
    const struct operation *one = (*(struct series *const *)a)->typical;
    const struct operation *other = (*(struct series *const *)b)->typical;
    return one->action != other->action ? ORDER(one->action, other->action)
                                        : ORDER(one->bytes, other->bytes);
}

/* A short story is told in its order; a sweep reads better as a table. */
static void print_all_series(struct screen *screen, const struct report *report)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    unsigned plain = 0;
    for (guint i = 0; i < report->series->len; i++) {
        struct series *series = report->series->pdata[i];
        if (series_is_featured(report, series) || ++plain <= MOST_PLAIN_SERIES)
            g_ptr_array_add(all, series);
    }
    if (plain)
        g_ptr_array_sort(all, by_action_and_size);
    for (guint i = 0; i < all->len; i++)
        print_series(screen, report->timeline, all->pdata[i],
                     series_is_featured(report, all->pdata[i]));
    if (plain > MOST_PLAIN_SERIES)
        screen_paragraph(screen, STYLE_DIM, 0, "And %u more; --verbose shows every operation.",
                         plain - MOST_PLAIN_SERIES);
}

static void print_tracer_startup(struct screen *screen, const struct timeline *timeline)
{
    int64_t longest = 0;
    for (guint i = 0; i < timeline->operations->len; i++) {
        const struct operation *operation = timeline->operations->pdata[i];
        longest = MAX(longest, operation->tracer_startup_ns);
        if (operation->caller)
            longest = MAX(longest, operation->caller->tracer_startup_ns);
    }
    if (longest >= NS_PER_MS)
        screen_paragraph(screen, STYLE_DIM, 0,
                         "The tracer's own start-up took up to %s in a process, and is not in "
                         "the targets' times.",
                         format_duration(longest).text);
}

void text_summary(struct screen *screen, const struct report *report, bool verbose)
{
    const struct timeline *timeline = report->timeline;
    screen_end_line(screen);
    if (!verbose)
        print_all_series(screen, report);
    for (guint i = 0; verbose && i < timeline->operations->len; i++) {
        const struct operation *operation = timeline->operations->pdata[i];
        print_headline(screen, timeline, operation, describe_process(operation->target));
        screen_end_line(screen);
        print_phases(screen, timeline, operation);
    }
    text_rank_totals(screen, report);
    print_tracer_startup(screen, timeline);
}
