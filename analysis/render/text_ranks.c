/* Ranks side by side, each as a bar on the group's own time axis. */
#include "analysis/render/text_sections.h"

#define LANE_WIDTH 40
#define LANE_COLUMN 46
#define MOST_RANKS 16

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
                       const struct operation *operation)
{
    screen_print(screen, STYLE_PLAIN, "  %7s  %7s  %s",
                 format_duration(operation->duration_ns).text,
                 operation_bytes_known(operation) ? format_bytes(operation->bytes).text : "",
                 describe_process(operation->target).text);
    screen_tab(screen, LANE_COLUMN);
    print_lane(screen, group, operation);
    if (spans_hosts(group))
        screen_print(screen, STYLE_PLAIN, " %s", operation->target->host);
    if (operation == group->straggler)
        screen_print(screen, STYLE_YELLOW, " straggler");
    if (operation->status == OPERATION_UNFINISHED)
        screen_print(screen, STYLE_RED, " unfinished");
    screen_end_line(screen);
}

static void print_total(struct screen *screen, const struct rank_group *group)
{
    screen_print(screen, STYLE_PLAIN, "The %s of %u ranks, %s: ", action_name(group->action),
                 group->operations->len, rank_group_order(group));
    screen_print(screen, STYLE_BOLD, "%s of wall time", format_duration(group->wall_ns).text);
    if (group->bytes)
        screen_print(screen, STYLE_PLAIN, " for %s, %s", format_bytes(group->bytes).text,
                     format_rate(rate_of(group->bytes, group->wall_ns)).text);
}

static unsigned count_rounds(const GPtrArray *groups, enum action action)
{
    unsigned rounds = 0;
    for (guint i = 0; i < groups->len; i++)
        rounds += ((struct rank_group *)groups->pdata[i])->action == action;
    return rounds;
}

/* Of those with its action; the first of equals. */
static bool is_slowest(const GPtrArray *groups, guint index)
{
    const struct rank_group *group = groups->pdata[index];
    for (guint i = 0; i < groups->len; i++) {
        const struct rank_group *other = groups->pdata[i];
        if (other->action == group->action &&
            (other->wall_ns > group->wall_ns || (other->wall_ns == group->wall_ns && i < index)))
            return false;
    }
    return true;
}

void text_rank_totals(struct screen *screen, const struct report *report)
{
    const GPtrArray *groups = report->rank_groups;
    for (guint i = 0; i < groups->len; i++) {
        if (!is_slowest(groups, i))
            continue;
        const struct rank_group *group = groups->pdata[i];
        print_total(screen, group);
        unsigned rounds = count_rounds(groups, group->action);
        if (rounds > 1)
            screen_print(screen, STYLE_DIM, " (slowest of %u)", rounds);
        screen_end_line(screen);
    }
}

void text_ranks(struct screen *screen, const struct report *report, bool verbose)
{
    const GPtrArray *groups = report->rank_groups;
    if (groups->len)
        screen_heading(screen, "Ranks");
    for (guint i = 0; i < groups->len; i++) {
        if (!verbose && !is_slowest(groups, i))
            continue;
        const struct rank_group *group = groups->pdata[i];
        print_total(screen, group);
        screen_end_line(screen);
        for (guint rank = 0; rank < group->operations->len; rank++) {
            const struct operation *operation = group->operations->pdata[rank];
            if (verbose || rank < MOST_RANKS || operation == group->straggler)
                print_rank(screen, group, operation);
        }
        if (!verbose && group->operations->len > MOST_RANKS)
            screen_paragraph(screen, STYLE_DIM, 2, "--verbose shows every rank.");
    }
}
