/* Finds what came before and after each operation. That tells the causes of a failure apart. */
#include "analysis/assemble/steps.h"
#include "common/cuda_checkpoint.h"

/* So many of the latest suspended targets are tried as the peer of an operation. */
#define PEERS_KEPT 64

static void attach_exit(struct operation *operation, const struct event_exit *end)
{
    if (operation && operation->status == OPERATION_UNFINISHED && !operation->exit)
        operation->exit = g_memdup2(end, sizeof *end);
}

void history_attach_exits(const GPtrArray *sides)
{
    g_autoptr(GHashTable) latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < sides->len; i++) {
        const struct side *side = sides->pdata[i];
        if (side->operation && side->operation->action != ACTION_QUERY) {
            int32_t pid = side->caller ? side->caller->target_pid : side->pid;
            g_hash_table_insert(latest, process_key(side, pid), side->operation);
        }
        if (!side->exit)
            continue;
        g_autofree char *key = process_key(side, side->exit->target_pid);
        attach_exit(side->caller ? side->operation : g_hash_table_lookup(latest, key), side->exit);
    }
}

/* What is known of one target at some point of a walk through the operations. */
struct course {
    int64_t busy_until_ns;
    bool restore_ran_out;
    bool restored;
    bool ran;
    int32_t next_state; /* in which the next operation found it; -1 if none tells */
};

static struct course *course_of(GHashTable *courses, const struct process *target)
{
    struct course *course = g_hash_table_lookup(courses, target);
    if (!course) {
        g_hash_table_insert(courses, (void *)target, course = g_new0(struct course, 1));
        course->next_state = -1;
    }
    return course;
}

static bool has_restored(const struct operation *operation)
{
    return operation->action == ACTION_RESTORE && operation->status == OPERATION_OK;
}

static const char *boot_of(const struct operation *operation)
{
    return operation->caller ? operation->caller->process->boot_id : operation->target->boot_id;
}

static bool may_be_peers(const struct process *a, const struct process *b)
{
    return a != b && (!a->traced || !b->traced || a->labels == b->labels);
}

/* `suspended` holds each such target's latest operation, the most recent first. */
static const struct process *find_peer(const GQueue *suspended, const struct operation *operation)
{
    for (const GList *link = suspended->head; link; link = link->next) {
        const struct operation *other = link->data;
        if (may_be_peers(other->target, operation->target) && boot_of(other) == boot_of(operation))
            return other->target;
    }
    return NULL;
}

static int has_other_target(const void *a, const void *b)
{
    return ((const struct operation *)a)->target != ((const struct operation *)b)->target;
}

static void note_state(GQueue *suspended, struct operation *operation)
{
    if (operation->state_after < 0)
        return;
    GList *earlier = g_queue_find_custom(suspended, operation, has_other_target);
    if (earlier)
        g_queue_delete_link(suspended, earlier);
    if (operation->state_after != CUDA_STATE_RUNNING)
        g_queue_push_head(suspended, operation);
    if (suspended->length > PEERS_KEPT)
        g_queue_pop_tail(suspended);
}

static void look_back(const GPtrArray *operations)
{
    g_autoptr(GHashTable) courses = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_auto(GQueue) suspended = G_QUEUE_INIT;
    for (unsigned i = 0; i < operations->len; i++) {
        struct operation *operation = operations->pdata[i];
        struct course *course = course_of(courses, operation->target);
        operation->history.restore_ran_out = course->restore_ran_out;
        operation->history.target_was_busy = operation->start_ns < course->busy_until_ns;
        operation->history.suspended_peer = find_peer(&suspended, operation);

        note_state(&suspended, operation);
        bool has_ended = operation->status != OPERATION_UNFINISHED;
        if (operation->custom_storage) /* while its caller copies, a target answers */
            course->busy_until_ns = 0;
        else if (operation->target_traced || (operation->caller && operation->caller->sent_request))
            course->busy_until_ns = has_ended ? operation_end_ns(operation) : INT64_MAX;
        if (has_restored(operation))
            course->restore_ran_out = false;
        else if (operation->action == ACTION_RESTORE && has_ended)
            course->restore_ran_out |= operation->result == CUDA_RESULT_OUT_OF_MEMORY;
    }
}

static void look_ahead(const GPtrArray *operations)
{
    g_autoptr(GHashTable) courses = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (unsigned i = operations->len; i-- > 0;) {
        struct operation *operation = operations->pdata[i];
        struct course *course = course_of(courses, operation->target);
        operation->history.restored_later = course->restored;
        operation->history.ran_later = course->ran;
        operation->history.completed_later = operation->custom_storage && course->next_state >= 0 &&
                                             course->next_state < CUDA_STATE_FAILED;
        if (operation->state_before >= 0 && operation->state_before != CUDA_STATE_CHECKPOINTING &&
            operation->state_before != CUDA_STATE_RESTORING)
            course->next_state = operation->state_before;
        course->restored |= has_restored(operation);
        course->ran |= operation->state_before == CUDA_STATE_RUNNING ||
                       operation->state_after == CUDA_STATE_RUNNING;
    }
}

void history_find(struct timeline *timeline)
{
    look_back(timeline->operations);
    look_ahead(timeline->operations);
}
