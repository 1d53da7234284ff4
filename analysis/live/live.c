/*
 * Every timeline is built anew from the digests of the sides that are held: those that are still
 * open, the most recent, and each target's last. A side is "told" once the listener has had its
 * operation or transition. It then stays for a while, so that its other end joins it and is not
 * told again, and so that a caller's target keeps its labels.
 */
#include "analysis/live/live.h"

#include "analysis/assemble/builder.h"
#include "analysis/assemble/side.h"
#include "analysis/assemble/steps.h"
#include "analysis/live/digest.h"
#include "analysis/source/spool.h"
#include "common/clock.h"

#define BATCH_SIDES 512 /* new ones, after which a timeline is built in mid-pass */
#define RECENT_SIDES 256
#define TARGETS_MAX 512
#define OPEN_SIDES_MAX 4096
#define DROPPED_OPS 32768

/* In mid-pass, every event that is older than the latest side by this much has been read. */
#define READ_BEHIND_NS (10 * NS_PER_S)

/* A file without a writer counts as ended only after this: it may be a copy that is arriving. */
#define QUIET_NS (5 * NS_PER_S)

struct held_side {
    uint64_t op;
    struct digest digest;
    uint64_t stream_id;
    struct stream *stream; /* pinned; NULL while nothing waits for this side */
    unsigned breaks;       /* the stream's, at the side's last event */
    uint64_t pass;         /* of its last event */
    bool is_told;
    GList link;

    /* Each build of a timeline sets these anew. */
    bool is_open;
    bool is_last_of_target;
};

struct live {
    struct live_listener listener;
    GHashTable *by_op;
    GQueue held; /* the one with the latest event first */
    unsigned fresh_sides, open_sides;
    bool has_changed;
    uint64_t pass;
    uint64_t lost_events;
    bool is_replayed;
    uint64_t dropped_ops[DROPPED_OPS]; /* a cache, against late copies of single operations */
};

/* The state of one build of a timeline. */
struct build {
    struct live *live;
    const struct timeline *timeline;
    GHashTable *told; /* operations and transitions */
    bool ends_pass;
    int64_t read_until_ns; /* otherwise: every side that began before this has been met */
};

enum verdict {
    VERDICT_OPEN,
    VERDICT_ENDED,
    VERDICT_LOST,
};

struct live *live_new(struct live_listener listener)
{
    struct live *live = g_new0(struct live, 1);
    live->listener = listener;
    live->by_op = g_hash_table_new(g_int64_hash, g_int64_equal);
    return live;
}

static void unpin(struct held_side *held)
{
    if (held->stream)
        held->stream->pins--;
    held->stream = NULL;
}

static void drop(struct live *live, struct held_side *held)
{
    live->dropped_ops[held->op % DROPPED_OPS] = held->op;
    g_hash_table_remove(live->by_op, &held->op);
    g_queue_unlink(&live->held, &held->link);
    unpin(held);
    digest_clear(&held->digest);
    g_free(held);
}

void live_free(struct live *live)
{
    while (live->held.head)
        drop(live, live->held.head->data);
    g_hash_table_unref(live->by_op);
    g_free(live);
}

static struct held_side *held_of(const struct build *build, const struct side *side)
{
    return g_hash_table_lookup(build->live->by_op, &side->op);
}

/* Files are read one after the other, so what came before a side's end may be read after it. */
static bool has_aged(const struct build *build, const struct side *side)
{
    const struct held_side *held = held_of(build, side);
    return build->ends_pass ? held->pass < build->live->pass
                            : held->digest.last_ns < build->read_until_ns - READ_BEHIND_NS;
}

static bool has_gone_quiet(const struct followed_file *file)
{
    return !file->is_due && clock_ns(CLOCK_REALTIME) - file->changed_ns >= QUIET_NS;
}

/* Judges a side that has no end event. `is_over`: something else shows that none will come. */
static enum verdict judge_open_side(const struct build *build, const struct held_side *held,
                                    bool is_over)
{
    const struct stream *stream = held->stream;
    const struct followed_file *file = stream ? stream->file : NULL;
    if (!file)
        return held->pass < build->live->pass ? VERDICT_LOST : VERDICT_OPEN;
    bool is_quiet = has_gone_quiet(file);
    if (stream->breaks != held->breaks && (is_quiet || !stream->is_broken))
        return VERDICT_LOST;

    const struct live_listener *listener = &build->live->listener;
    if (!is_over && !(is_quiet && listener->has_writer_left(listener->writers, stream)))
        return VERDICT_OPEN;
    bool may_lack_end = stream->is_copied || stream->is_torn || spool_is_cut(file->found.path);
    return may_lack_end ? VERDICT_LOST : VERDICT_ENDED;
}

/* Such an operation ends with a later call of its caller, which holds no file in between. */
static enum verdict judge_custom_storage(const struct build *build, const struct side *side)
{
    const struct side *caller = side->caller ? side : side->partner;
    if (!caller || (side->target && !held_of(build, side)->is_last_of_target))
        return has_aged(build, side) ? VERDICT_ENDED : VERDICT_OPEN;
    const struct stream *stream = held_of(build, caller)->stream;
    if (!stream || !stream->file)
        return VERDICT_LOST;
    const struct live_listener *listener = &build->live->listener;
    return has_gone_quiet(stream->file) && !listener->may_writer_return(listener->writers, stream)
               ? VERDICT_ENDED
               : VERDICT_OPEN;
}

static enum verdict judge_operation(const struct build *build, const struct side *side)
{
    const struct operation *operation = side->operation;
    const struct held_side *held = held_of(build, side);
    bool caller_ended = operation->caller && !operation->caller->unfinished;
    if (operation->custom_storage && operation->status == OPERATION_UNFINISHED)
        return judge_custom_storage(build, side);
    if (side->target && (side->target->ended || (operation->conversation_unknown &&
                                                 operation->status != OPERATION_UNFINISHED)))
        return VERDICT_ENDED;
    if (caller_ended)
        return has_aged(build, side->caller ? side : side->partner) ? VERDICT_ENDED : VERDICT_OPEN;
    /* A target serves one request at a time. */
    return judge_open_side(build, held,
                           side->target && !held->is_last_of_target && has_aged(build, side));
}

static void settle_operation(struct build *build, const struct side *side)
{
    const struct operation *operation = side->operation;
    const struct live_listener *listener = &build->live->listener;
    int64_t origin_ns = build->timeline->origin_unix_ns;
    enum verdict verdict = judge_operation(build, side);
    if (verdict != VERDICT_OPEN)
        g_hash_table_add(build->told, (void *)operation);

    if (verdict == VERDICT_LOST)
        build->live->lost_events++;
    else if (verdict == VERDICT_ENDED)
        listener->operation_ended(listener->context, operation,
                                  origin_ns + operation_end_ns(operation));
    else if (build->ends_pass && operation->status == OPERATION_UNFINISHED)
        listener->operation_runs(listener->context, operation, origin_ns + operation->start_ns,
                                 held_of(build, side)->digest.last_ns);
}

static void settle_transition(struct build *build, const struct side *side)
{
    const struct transition *transition = side->command->transition;
    const struct live_listener *listener = &build->live->listener;
    enum verdict verdict = has_aged(build, side) ? VERDICT_ENDED : VERDICT_OPEN;
    if (transition->status == OPERATION_UNFINISHED)
        verdict = judge_open_side(build, held_of(build, side), false);
    if (verdict != VERDICT_OPEN)
        g_hash_table_add(build->told, (void *)transition);

    if (verdict == VERDICT_LOST)
        build->live->lost_events++;
    else if (verdict == VERDICT_ENDED)
        listener->transition_ended(listener->context, transition,
                                   build->timeline->origin_unix_ns + transition_end_ns(transition));
}

/* The transition or the operation that a side is part of, or NULL. */
static const void *subject_of(const struct side *side)
{
    if (side->command)
        return side->command->transition;
    return side->operation || !side->partner ? side->operation : side->partner->operation;
}

/* Whether this is the side from which its operation takes its times. */
static bool speaks_for_operation(const struct side *side)
{
    const struct operation *operation = side->operation;
    return operation &&
           (operation->target_traced || !operation->caller ? !!side->target : !!side->caller);
}

static void settle_sides(struct build *build, const GPtrArray *sides)
{
    /*
     * The targets' keys. A replica with the key of an earlier target shows that the earlier has
     * gone.
     */
    g_autoptr(GHashTable) targets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = sides->len; i-- > 0;) {
        const struct side *side = sides->pdata[i];
        struct held_side *held = held_of(build, side);
        held->is_last_of_target =
            side->target && g_hash_table_add(targets, process_key(side, side->pid));
        if (held->is_told && subject_of(side))
            g_hash_table_add(build->told, (void *)subject_of(side));
    }
    for (guint i = 0; i < sides->len; i++) {
        const struct side *side = sides->pdata[i];
        if (!subject_of(side) || g_hash_table_contains(build->told, subject_of(side)))
            continue;
        if (side->command)
            settle_transition(build, side);
        else if (speaks_for_operation(side))
            settle_operation(build, side);
    }
    for (guint i = 0; i < sides->len; i++) {
        const struct side *side = sides->pdata[i];
        struct held_side *held = held_of(build, side);
        held->is_told |= g_hash_table_contains(build->told, subject_of(side));
        held->is_open = subject_of(side) && !held->is_told;
    }
}

static void drop_old_sides(struct live *live)
{
    unsigned recent = 0, targets = 0;
    live->open_sides = 0;
    for (GList *link = live->held.head; link;) {
        struct held_side *held = link->data;
        link = link->next;
        if (held->is_open && live->open_sides < OPEN_SIDES_MAX) {
            live->open_sides++;
            continue;
        }
        live->lost_events += held->is_open;
        unpin(held);
        if (held->is_open ||
            !(recent++ < RECENT_SIDES || (held->is_last_of_target && targets++ < TARGETS_MAX)))
            drop(live, held);
    }
}

static void settle(struct build build)
{
    struct live *live = build.live;
    g_autoptr(Timeline) timeline = timeline_new();
    g_autoptr(GHashTable) told = g_hash_table_new(NULL, NULL);
    struct builder *builder = builder_new(timeline, LOAD_TOTALS);
    for (const GList *link = live->held.tail; link; link = link->prev)
        digest_replay(&((struct held_side *)link->data)->digest, builder_take, builder);
    builder_finish(builder);

    build.timeline = timeline;
    build.told = told;
    settle_sides(&build, builder_sides(builder));
    builder_free(builder);
    drop_old_sides(live);
    live->is_replayed |= timeline->replayed;
    live->fresh_sides = 0;
}

static struct held_side *hold(struct live *live, const struct stream *stream,
                              const struct record *record, uint64_t op, int64_t unix_ns)
{
    if (live->fresh_sides++ >= BATCH_SIDES)
        settle((struct build){live, .read_until_ns = unix_ns});
    struct held_side *held = g_new(struct held_side, 1);
    *held = (struct held_side){.op = op, .stream_id = stream->id, .link.data = held};
    digest_init(&held->digest, record, unix_ns);
    g_hash_table_insert(live->by_op, &held->op, held);
    g_queue_push_head_link(&live->held, &held->link);
    return held;
}

void live_take(void *context, struct stream *stream, const struct record *record,
               const struct event *event, int64_t unix_ns)
{
    struct live *live = context;
    uint64_t op = event->origin.op;
    struct held_side *held = g_hash_table_lookup(live->by_op, &op);
    /* As in a report, an `op` belongs to the first source that has it. */
    if (held ? held->stream_id != stream->id : live->dropped_ops[op % DROPPED_OPS] == op)
        return;
    if (!held)
        held = hold(live, stream, record, op, unix_ns);
    if (!held->stream) {
        held->stream = stream;
        stream->pins++;
    }
    g_queue_unlink(&live->held, &held->link);
    g_queue_push_head_link(&live->held, &held->link);
    held->breaks = stream->breaks;
    held->pass = live->pass;
    live->has_changed = true;

    if (event->id == EVENT_NOTICE)
        live->lost_events += MIN(event->notice.gaps, UINT32_MAX);
    digest_add(&held->digest, record, event);
}

void live_end_pass(struct live *live)
{
    if (live->has_changed || live->open_sides)
        settle((struct build){live, .ends_pass = true});
    live->has_changed = false;
    live->pass++;
}

uint64_t live_lost_events(const struct live *live)
{
    return live->lost_events;
}

bool live_is_replayed(const struct live *live)
{
    return live->is_replayed;
}
