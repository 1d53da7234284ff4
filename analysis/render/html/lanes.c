/* The timeline's lanes: one for the transitions, and one for each target. */
#include "analysis/render/html/page.h"

static const struct operation *first_of(const struct lane *lane)
{
    return lane->operations->pdata[0];
}

static void lane_free(void *item)
{
    struct lane *lane = item;
    g_ptr_array_unref(lane->operations);
    g_free(lane->title);
    g_free(lane);
}

static char *pid_on_host(const struct process *target)
{
    return g_strdup_printf("%d %s", target->pid, target->host);
}

/* Names a host or a namespace only where it tells targets apart. */
static void give_titles(GPtrArray *lanes)
{
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) twins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < lanes->len; i++) {
        const struct process *target = first_of(lanes->pdata[i])->target;
        if (*target->host)
            g_hash_table_add(hosts, (void *)target->host);
        if (!g_hash_table_add(seen, pid_on_host(target)))
            g_hash_table_add(twins, pid_on_host(target));
    }
    for (guint i = 0; i < lanes->len; i++) {
        struct lane *lane = lanes->pdata[i];
        const struct process *target = first_of(lane)->target;
        GString *title = g_string_new(describe_process(target).text);
        g_autofree char *key = pid_on_host(target);
        if (*target->host && g_hash_table_size(hosts) > 1)
            g_string_append_printf(title, " on %s", target->host);
        if (target->traced && g_hash_table_contains(twins, key))
            g_string_append_printf(title, " in namespace %" G_GUINT64_FORMAT, target->pid_ns);
        lane->title = g_string_free(title, false);
    }
}

void lanes_find(struct page *page)
{
    const GPtrArray *operations = page->report->timeline->operations;
    page->lanes = g_ptr_array_new_with_free_func(lane_free);
    page->lane_of = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < operations->len; i++) {
        struct operation *operation = operations->pdata[i];
        struct lane *lane = g_hash_table_lookup(page->lane_of, operation->target);
        if (!lane) {
            lane = g_new0(struct lane, 1);
            lane->operations = g_ptr_array_new();
            g_ptr_array_add(page->lanes, lane);
            g_hash_table_insert(page->lane_of, (void *)operation->target, lane);
        }
        g_ptr_array_add(lane->operations, operation);
    }
    give_titles(page->lanes);
}

const char *target_title(const struct page *page, const struct operation *operation)
{
    return ((struct lane *)g_hash_table_lookup(page->lane_of, operation->target))->title;
}

/* What tells the targets of a sweep apart. */
static struct short_text describe_probe_run(const struct event_probe_run *run)
{
    if (!run)
        return (struct short_text){""};
    return format_text("%s in %s, %s", format_size(run->size).text,
                       format_counted(run->allocations, "allocation").text,
                       format_counted(run->increments, "increment").text);
}

/* The page adds the lane's `facts` to those of whichever of its spans is selected. */
static json_t *lane_heading(const struct lane *lane)
{
    const struct process *target = first_of(lane)->target;
    g_autofree char *identity = describe_identities(lane->operations);
    struct short_text run = describe_probe_run(first_of(lane)->probe_run);
    json_t *facts = json_object();
    put_text(facts, "Labels", target->labels);
    if (target->rank >= 0)
        put(facts, "Rank", json_sprintf("%d", target->rank));
    return json_pack("{ss so so}", "title", lane->title, "note",
                     json_sprintf("%s%s%s", run.text, *run.text && *identity ? "; " : "", identity),
                     "facts", facts);
}

void lanes_write(const struct page *page)
{
    const GPtrArray *transitions = page->report->timeline->transitions;
    if (transitions->len)
        page_write(page, "lane", json_pack("{ss ss}", "title", "The whole server", "note", ""));
    for (guint i = 0; i < transitions->len; i++)
        write_transition_spans(page, transitions->pdata[i]);

    for (guint i = 0; i < page->lanes->len; i++) {
        const struct lane *lane = page->lanes->pdata[i];
        page_write(page, "lane", lane_heading(lane));
        for (guint j = 0; j < lane->operations->len; j++)
            write_operation_spans(page, lane->operations->pdata[j]);
        write_threads(page, lane);
    }
}
