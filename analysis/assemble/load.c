#include "analysis/assemble/load.h"

#include "analysis/assemble/builder.h"
#include "analysis/assemble/steps.h"
#include "analysis/source/files.h"
#include "analysis/source/folder.h"
#include "analysis/timeline/label_match.h"
#include "common/units.h"

#define FIRST_TAIL_BYTES MIB
#define TAIL_GROWTH 4

/* A notice comes just before the operation or the transition that it belongs to. */
#define NOTICE_LEAD_NS NS_PER_MS

struct load {
    const char *folder;
    enum load_detail detail;
    const struct labels *labels; /* that were asked for, or NULL */
    struct sources sources;
    GPtrArray *search_warnings;
    struct tails *tails; /* NULL if all is read */
};

static bool has_content(const struct timeline *timeline, const char *folder, GError **error)
{
    if (timeline->operations->len || timeline->transitions->len)
        return true;
    g_autofree char *only_searched = g_strdup_printf(
        "a caller looked for the driver's thread in pid %d and went no further. Unless it only "
        "wanted that thread's id, the process holds no GPU, as a launcher or a fork does not; "
        "`ckscope doctor --pid %d` names the one that does",
        timeline->searched_pid, timeline->searched_pid);
    const char *reason =
        timeline->searched_pid ? only_searched : "nothing was checkpointed while it was recorded";
    if (timeline->warnings->len)
        reason = timeline->warnings->pdata[0];
    else if (timeline->lost_events)
        reason = "their events were lost; give the session larger buffers";
    return fail(error, "the trace in %s has no lock, checkpoint, restore or unlock: %s", folder,
                reason);
}

/* NULL if all that could not be read is older. */
static const char *unread_since(const struct load *load, struct timeline *timeline, int64_t unix_ns)
{
    const struct sources *sources = &load->sources;
    bool matters = sources->unread && sources->unread_until_ns >= unix_ns - FILE_CLOCK_SLACK_NS;
    return matters ? timeline_text(timeline, sources->unread) : NULL;
}

/* Keeps the warnings and losses that other servers tell of from the builder. */
struct notice_filter {
    struct builder *builder;
    const struct labels *wanted;
    uint64_t strangers_op; /* the latest: an `op`'s notices follow its `process` event */
};

static void filter_notices(void *context, const struct event *event, int64_t unix_ns)
{
    struct notice_filter *filter = context;
    if (event->id == EVENT_PROCESS) {
        g_autofree char *pieces = g_utf8_make_valid(event->process.labels, -1);
        struct labels labels;
        labels_parse(pieces, &labels);
        if (labels.count && !labels_resemble(&labels, filter->wanted))
            filter->strangers_op = event->origin.op;
    }
    if (event->id != EVENT_NOTICE || event->origin.op != filter->strangers_op)
        builder_take(filter->builder, event, unix_ns);
}

static struct timeline *build(const struct load *load, int64_t flaws_since_ns, GError **error)
{
    g_autoptr(Timeline) timeline = timeline_new();
    timeline->flaws_since_ns = flaws_since_ns;
    for (guint i = 0; i < load->search_warnings->len; i++)
        g_ptr_array_add(timeline->warnings, g_strdup(load->search_warnings->pdata[i]));
    struct builder *builder = builder_new(timeline, load->detail);
    struct notice_filter filter = {.builder = builder, .wanted = load->labels};
    struct reader reader = {
        .handle = load->labels ? filter_notices : builder_take,
        .context = load->labels ? (void *)&filter : builder,
        .warnings = timeline->warnings,
        .census = &(struct census){.keeps_calls = load->detail == LOAD_CALLS},
        .flaws_since_ns = flaws_since_ns,
    };
    bool read = read_sources(load->folder, &load->sources, load->tails, &reader, error);
    if (read)
        builder_finish(builder);
    builder_free(builder);

    timeline->lost_events += reader.losses.events + reader.losses.gaps;
    timeline->more_may_be_lost |= reader.losses.gaps > 0;
    return read ? g_steal_pointer(&timeline) : NULL;
}

/* Reads ever more of the tails, until what is still unread cannot matter. */
static struct timeline *build_enough(const struct load *load, struct selection selection,
                                     GError **error)
{
    for (uint64_t bytes = FIRST_TAIL_BYTES; load->tails; bytes *= TAIL_GROWTH) {
        tails_extend(load->tails, selection.last ? INT64_MAX : selection.since_unix_ns, bytes);
        struct timeline *timeline = build(load, selection.since_unix_ns, error);
        if (!timeline || selection_is_settled(selection, timeline, tails_horizon_ns(load->tails)))
            return timeline;
        timeline_free(timeline);
    }
    return build(load, selection.since_unix_ns, error);
}

static bool refuse_labels(const struct timeline *timeline, const struct labels *labels,
                          const char *folder, GError **error)
{
    char wanted[LABELS_TEXT_MAX + 1];
    labels_format(labels, wanted);
    g_autofree char *offered = labels_offer(labels, timeline);
    if (*offered)
        return fail(error, "no server in %s has %s; the labels there are %s", folder, wanted,
                    offered);
    return fail(error, "no server in %s has %s, or any label; start servers with CKSCOPE_LABELS=%s",
                folder, wanted, wanted);
}

static bool select_from(struct timeline *timeline, struct selection selection, const char *folder,
                        GError **error)
{
    if (!has_content(timeline, folder, error))
        return false;
    struct labels spelt = {0};
    if (selection.labels) {
        spelt = labels_respell(selection.labels, timeline);
        selection.labels = &spelt;
    }
    if (selection_is_whole(selection) || selection_apply(selection, timeline))
        return true;
    int64_t last_ns = last_swap_unix_ns(selection, timeline);
    if (last_ns == INT64_MIN)
        return refuse_labels(timeline, &spelt, folder, error);
    char labels[LABELS_TEXT_MAX + 1];
    labels_format(&spelt, labels);
    g_autofree char *since = local_time(selection.since_unix_ns);
    g_autofree char *last = local_time(last_ns);
    return fail(error, "nothing%s%s in %s began since %s: the last swap was at %s",
                *labels ? " with " : "", labels, folder, since, last);
}

static struct timeline *build_selection(const struct load *load, struct selection selection,
                                        GError **error)
{
    g_autoptr(Timeline) timeline = build_enough(load, selection, error);
    if (!timeline)
        return NULL;
    guint read = timeline->operations->len + timeline->transitions->len;
    if (!select_from(timeline, selection, load->folder, error))
        return NULL;

    /* With --last, only now is it known which warnings and losses came before the selection. */
    bool has_all = read == timeline->operations->len + timeline->transitions->len;
    bool starts_later = selection.last && !has_all;
    int64_t since_ns =
        starts_later ? timeline->origin_unix_ns - NOTICE_LEAD_NS : selection.since_unix_ns;
    if (starts_later && timeline->warnings->len != load->search_warnings->len) {
        timeline_free(timeline);
        timeline = build(load, since_ns, error);
        if (!timeline || !select_from(timeline, selection, load->folder, error))
            return NULL;
    }
    timeline->unread = unread_since(load, timeline, since_ns);
    return g_steal_pointer(&timeline);
}

struct timeline *timeline_load(const char *folder, enum load_detail detail,
                               struct selection selection, GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    struct load load = {.folder = folder,
                        .detail = detail,
                        .labels = selection.labels,
                        .search_warnings = warnings};
    struct timeline *timeline = NULL;
    if (sources_find(folder, &load.sources, warnings, error)) {
        if (selection_is_recent(selection) && !load.sources.traces->len)
            load.tails = tails_new(load.sources.spools);
        timeline = build_selection(&load, selection, error);
    }
    g_clear_pointer(&load.tails, tails_free);
    sources_clear(&load.sources);
    if (timeline)
        symbols_resolve(timeline);
    return timeline;
}
