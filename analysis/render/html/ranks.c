/* The worst round of checkpoints and of restores, with each rank on the round's own time axis. */
#include "analysis/describe/describe.h"
#include "analysis/render/html/page.h"

#define MOST_RANKS 64

static const struct operation *slowest_rank(const struct rank_group *group)
{
    for (guint i = 0; i < group->operations->len; i++)
        if (((struct operation *)group->operations->pdata[i])->duration_ns == group->longest_ns)
            return group->operations->pdata[i];
    return NULL;
}

static json_t *rank_row(const struct page *page, const struct rank_group *group,
                        const struct operation *rank, json_t *badges)
{
    json_t *row =
        json_pack("{so so sf sf}", "place", link_to_operation(page, rank), "badges", badges, "from",
                  share_of(rank->start_ns - group->start_ns, group->wall_ns), "width",
                  share_of(rank->duration_ns, group->wall_ns));
    put_text(row, "name", target_title(page, rank));
    if (rank->target->rank >= 0)
        put(row, "rank", json_sprintf("rank %d", rank->target->rank));
    put_text(row, "time", format_duration(rank->duration_ns).text);
    put_text(row, "bytes", operation_bytes_known(rank) ? format_bytes(rank->bytes).text : "");
    put_text(row, "colour", rank->status == OPERATION_OK ? "operation" : "failed");
    return row;
}

static void put_ranks(json_t *card, const struct page *page, const struct rank_group *group)
{
    const struct operation *slowest = slowest_rank(group);
    json_t *rows = put_array(card, "ranks");
    for (guint i = 0; i < group->operations->len; i++) {
        const struct operation *rank = group->operations->pdata[i];
        json_auto_t *badges = json_array();
        if (rank->status != OPERATION_OK)
            append_badge(badges, SEVERITY_PROBLEM, status_name(rank->status));
        if (rank == group->straggler)
            append_badge(badges, SEVERITY_ADVICE, "straggler");
        else if (rank == slowest)
            append_badge(badges, SEVERITY_NOTE, "slowest");
        if (i < MOST_RANKS || json_array_size(badges))
            json_array_append_new(rows, rank_row(page, group, rank, json_incref(badges)));
    }
    put_more(card, group->operations->len - json_array_size(rows));
}

static void add_worst_round(json_t *cards, const struct page *page, enum action action)
{
    unsigned rounds;
    const struct rank_group *group = rank_groups_worst(page->report->rank_groups, action, &rounds);
    if (!group)
        return;
    json_t *card = json_object();
    put(card, "total",
        json_sprintf("%s%s", describe_rank_group(group).text,
                     rounds > 1 ? format_text(" (worst of %u)", rounds).text : ""));
    put_new_text(card, "identity", describe_identities(group->operations));
    put_ranks(card, page, group);
    json_array_append_new(cards, card);
}

json_t *page_ranks(const struct page *page)
{
    json_t *cards = json_array();
    add_worst_round(cards, page, ACTION_CHECKPOINT);
    add_worst_round(cards, page, ACTION_RESTORE);
    return cards;
}
