/* Ranks side by side, each as a bar on the group's own time axis. */
#include "analysis/describe/describe.h"
#include "analysis/render/text_sections.h"

#define LANE_WIDTH 40
#define LANE_COLUMN 46
#define FEW_RANKS 3

static void print_lane(struct screen *screen, const struct rank_group *group,
                       const struct operation *operation)
{
    double cell_ns = (double)group->wall_ns / LANE_WIDTH;
    int64_t first = whole(share_of(operation->start_ns - group->start_ns, cell_ns));
    int64_t last = whole(share_of(operation_end_ns(operation) - group->start_ns, cell_ns)) - 1;
    first = MIN(first, LANE_WIDTH - 1);
    for (int64_t cell = 0; cell < LANE_WIDTH; cell++) {
        if (cell >= first && cell <= MAX(first, last))
            screen_print(screen, STYLE_CYAN, "%s", screen_block(screen));
        else
            screen_print(screen, STYLE_DIM, ".");
    }
}

static bool spans_hosts(const struct rank_group *group)
{
    const struct operation *first = group->operations->pdata[0];
    for (guint i = 1; i < group->operations->len; i++) {
        const struct operation *operation = group->operations->pdata[i];
        if (g_strcmp0(operation->target->host, first->target->host) != 0)
            return true;
    }
    return false;
}

static void print_rank(struct screen *screen, const struct rank_group *group,
                       const struct operation *operation, bool with_host)
{
    screen_print(screen, STYLE_PLAIN, "  %7s  %7s  %s",
                 format_duration(operation->duration_ns).text,
                 operation_bytes_known(operation) ? format_bytes(operation->bytes).text : "",
                 describe_process(operation->target).text);
    screen_tab(screen, LANE_COLUMN);
    print_lane(screen, group, operation);
    if (operation->target->rank >= 0)
        screen_print(screen, STYLE_PLAIN, " rank %d", operation->target->rank);
    if (with_host)
        screen_print(screen, STYLE_PLAIN, " %s", operation->target->host);
    if (operation == group->straggler)
        screen_print(screen, STYLE_YELLOW, " straggler");
    if (operation->status != OPERATION_OK)
        screen_print(screen, STYLE_RED, " %s", status_name(operation->status));
    screen_end_line(screen);
}

static const char *labels_of(const struct rank_group *group)
{
    return ((const struct operation *)group->operations->pdata[0])->target->labels;
}

static bool stands_out(const struct rank_group *group, const struct operation *operation)
{
    return operation == group->straggler || operation->status != OPERATION_OK;
}

static void print_worst_round(struct screen *screen, const GPtrArray *groups, enum action action)
{
    unsigned rounds;
    const struct rank_group *group = rank_groups_worst(groups, action, &rounds);
    if (!group)
        return;
    screen_print(screen, STYLE_PLAIN, "%s", describe_rank_group(group).text);
    if (rounds > 1)
        screen_print(screen, STYLE_DIM, " (worst of %u)", rounds);
    text_labels(screen, labels_of(group));
    screen_end_line(screen);
    for (guint i = 0, shown = 0; i < group->operations->len; i++)
        if (stands_out(group, group->operations->pdata[i]) && shown++ < FEW_RANKS)
            print_rank(screen, group, group->operations->pdata[i], spans_hosts(group));
}

void text_brief_ranks(struct screen *screen, const struct report *report)
{
    if (report->rank_groups->len && report->timeline->transitions->len)
        screen_end_line(screen);
    print_worst_round(screen, report->rank_groups, ACTION_CHECKPOINT);
    print_worst_round(screen, report->rank_groups, ACTION_RESTORE);
}

void text_ranks(struct screen *screen, const struct report *report)
{
    const GPtrArray *groups = report->rank_groups;
    if (groups->len)
        screen_heading(screen, "Ranks");
    for (guint i = 0; i < groups->len; i++) {
        const struct rank_group *group = groups->pdata[i];
        screen_print(screen, STYLE_PLAIN, "%s", describe_rank_group(group).text);
        text_labels(screen, labels_of(group));
        screen_end_line(screen);
        bool with_host = spans_hosts(group);
        for (guint rank = 0; rank < group->operations->len; rank++)
            print_rank(screen, group, group->operations->pdata[rank], with_host);
    }
}
