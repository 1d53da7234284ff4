/*
 * A target belongs to the caller that was waiting when the target began, and that shares a key with
 * it. The keys are tried from the surest to the weakest.
 */
#include "analysis/assemble/steps.h"
#include "common/units.h"

/* Two sessions, or a session and a spool, each measure the clock's offset for themselves. */
#define CLOCK_ERROR_NS NS_PER_MS

/* Returns NULL for a side that has no such key. */
typedef char *key_maker(const struct side *side, uint64_t channel, int32_t target_pid);

static char *by_channel(const struct side *side, uint64_t channel, G_GNUC_UNUSED int32_t target_pid)
{
    /* Containers have host names of their own, but share the kernel that numbers the pipes. */
    const char *kernel = *side->identity.boot_id ? side->identity.boot_id : side->identity.host;
    return channel ? g_strdup_printf("%s %" G_GUINT64_FORMAT, kernel, channel) : NULL;
}

static char *by_process(const struct side *side, G_GNUC_UNUSED uint64_t channel, int32_t target_pid)
{
    return process_key(side, target_pid);
}

static char *by_bare_pid(const struct side *side, G_GNUC_UNUSED uint64_t channel,
                         int32_t target_pid)
{
    return side->caller || !side->identified ? g_strdup_printf("%d", target_pid) : NULL;
}

static bool is_free_target(const struct side *side)
{
    return side->target && !side->partner;
}

/* Under an unknown conversation each staging buffer is a side, so a caller may have several. */
static bool is_free_caller(const struct side *side)
{
    return side->caller && caller_side_asks_action(side->caller) &&
           (!side->partner || side_has_unknown_conversation(side->partner));
}

static bool fits(const struct side *caller, const struct side *target, int64_t slack_ns)
{
    const struct operation *operation = target->target->operation;
    if (operation->start_ns - slack_ns > caller_side_wait_end_ns(caller->caller))
        return false;
    if (side_has_unknown_conversation(target))
        return !caller->partner || caller->partner->process == target->process;
    if (caller->caller->contact.begun && !caller->caller->request.begun)
        return false; /* it never asked: this is another caller's operation */
    return !caller->partner &&
           (!target->target->action_known || operation->action == caller->caller->action);
}

static void add_candidate(GHashTable *candidates, struct side *caller, key_maker *make_key)
{
    char *key = make_key(caller, caller->caller->channel, caller->caller->target_pid);
    if (!key)
        return;
    GQueue *queue = g_hash_table_lookup(candidates, key);
    if (queue)
        g_free(key);
    else
        g_hash_table_insert(candidates, key, queue = g_queue_new());
    g_queue_push_head(queue, caller);
}

/* The callers that began last are the only likely ones: a target serves one request at a time. */
#define CANDIDATES_TRIED 8

static void join_target(GHashTable *candidates, struct side *target, key_maker *make_key,
                        int64_t slack_ns)
{
    g_autofree char *key = make_key(target, target->target->channel, target->pid);
    const GQueue *queue = key ? g_hash_table_lookup(candidates, key) : NULL;
    const GList *link = queue ? queue->head : NULL;
    for (int tried = 0; link && tried < CANDIDATES_TRIED; link = link->next, tried++) {
        struct side *caller = link->data;
        if (is_free_caller(caller) && fits(caller, target, slack_ns)) {
            target->partner = caller;
            if (!caller->partner)
                caller->partner = target;
            return;
        }
    }
}

static void sweep(const GPtrArray *sides, key_maker *make_key, int64_t slack_ns)
{
    g_autoptr(GHashTable) candidates =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    unsigned next = 0;
    for (unsigned i = 0; i < sides->len; i++) {
        struct side *target = sides->pdata[i];
        if (!is_free_target(target))
            continue;
        for (; next < sides->len; next++) {
            struct side *side = sides->pdata[next];
            if (side->first_ns > target->first_ns + slack_ns)
                break;
            if (is_free_caller(side))
                add_candidate(candidates, side, make_key);
        }
        join_target(candidates, target, make_key, slack_ns);
    }
}

void join_sides(const GPtrArray *sides)
{
    sweep(sides, by_channel, 0);
    sweep(sides, by_channel, CLOCK_ERROR_NS);
    sweep(sides, by_process, 0);
    sweep(sides, by_bare_pid, 0);
}
