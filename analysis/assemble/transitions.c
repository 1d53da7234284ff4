#include "analysis/assemble/stages.h"
#include "analysis/assemble/steps.h"
#include "analysis/source/spool.h"
#include "analysis/timeline/swaps.h"
#include "common/units.h"

static int compare_ranks(const void *a, const void *b)
{
    const struct event_transition_rank *left = a, *right = b;
    return ORDER(left->rank_pid, right->rank_pid) ?: ORDER(left->pid_ns, right->pid_ns);
}

/* Returns, for each transition of a command, the ranks that it named, sorted. */
static GHashTable *finish_commands(struct timeline *timeline, const GPtrArray *sides)
{
    GHashTable *ranks = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < sides->len; i++) {
        const struct side *side = sides->pdata[i];
        struct command_side *command = side->command;
        if (command && command->command_known) {
            command->transition->process = side->process;
            g_array_sort(command->ranks, compare_ranks);
            g_hash_table_insert(ranks, command->transition, command->ranks);
        } else if (command) {
            side_warn(timeline, side,
                      "pid %d has stages of a transition that cannot be told: they are left out",
                      side->pid);
            command->transition = NULL;
        }
    }
    keep_members(timeline->transitions, ranks);
    return ranks;
}

static bool has_rank(const GArray *sorted, int32_t pid, uint64_t pid_ns)
{
    struct event_transition_rank rank = {.rank_pid = pid, .pid_ns = pid_ns};
    return bsearch(&rank, sorted->data, sorted->len, sizeof rank, compare_ranks);
}

/*
 * A transition that names no `ranks` acts on whatever is checkpointed on its machine meanwhile. The
 * exception is a command that ended before it had found any rank.
 */
static bool acts_on(const struct transition *transition, const GArray *ranks,
                    const struct operation *operation)
{
    const struct process *target = operation->target;
    const struct process *caller = operation->caller ? operation->caller->process : NULL;
    if (caller == transition->process || !ranks)
        return true;
    if (!ranks->len)
        return transition->ranks > 0;
    /* A rank without a namespace is in the command's. */
    return target->boot_id == transition->process->boot_id &&
           (has_rank(ranks, target->pid, target->pid_ns) ||
            (target->pid_ns == transition->process->pid_ns && has_rank(ranks, target->pid, 0)));
}

/* Returns, for each boot id, the operations that were asked for on that machine, by start. */
static GHashTable *operations_by_machine(const GPtrArray *operations)
{
    GHashTable *machines =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (unsigned i = 0; i < operations->len; i++) {
        struct operation *operation = operations->pdata[i];
        const struct process *asker =
            operation->caller ? operation->caller->process : operation->target;
        GPtrArray *own = g_hash_table_lookup(machines, asker->boot_id);
        if (!own)
            g_hash_table_insert(machines, (void *)asker->boot_id, own = g_ptr_array_new());
        g_ptr_array_add(own, operation);
    }
    return machines;
}

static unsigned first_operation_from(const GPtrArray *operations, int64_t start_ns)
{
    unsigned low = 0, high = operations->len;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (((struct operation *)operations->pdata[middle])->start_ns < start_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Until when an operation may begin that tells which server some marks are of. */
static int64_t marks_end_ns(const struct transition *transition)
{
    bool open = transition->status == OPERATION_UNFINISHED;
    return transition_end_ns(transition) + (open ? RANK_PAUSE_NS : 0);
}

/*
 * Marks are of one server: that with their own labels, or else with their pid, or else the first to
 * be acted on. Returns its labels.
 */
static const char *marked_labels(const struct transition *transition, const GPtrArray *operations)
{
    const char *own = transition->process->labels;
    const char *first = NULL;
    for (unsigned i = first_operation_from(operations, transition->start_ns); i < operations->len;
         i++) {
        const struct operation *operation = operations->pdata[i];
        const struct process *target = operation->target;
        if (operation->start_ns > marks_end_ns(transition))
            break;
        if (operation->transition)
            continue;
        if (*own ? target->labels == own : target->pid == transition->target.pid)
            return target->labels;
        first = first ?: target->labels;
    }
    return first && !*own ? first : "";
}

/* Replicas have the same labels and pids. Marks are of the one in their namespace, if one is. */
static bool marks_are_beside_server(const struct transition *transition, const char *labels,
                                    const GPtrArray *operations)
{
    for (unsigned i = first_operation_from(operations, transition->start_ns); i < operations->len;
         i++) {
        const struct operation *operation = operations->pdata[i];
        if (operation->start_ns > marks_end_ns(transition))
            break;
        if (operation->target->pid_ns == transition->process->pid_ns &&
            g_str_equal(operation->target->labels, labels))
            return true;
    }
    return false;
}

/* An unfinished transition goes on for as long as its operations follow one another closely. */
static void claim_operations(struct transition *transition, const GArray *ranks,
                             const GPtrArray *operations)
{
    bool open = transition->status == OPERATION_UNFINISHED;
    const char *labels = transition->from_marks ? marked_labels(transition, operations) : NULL;
    bool is_beside = labels && marks_are_beside_server(transition, labels, operations);
    unsigned first = first_operation_from(operations, transition->start_ns);
    for (unsigned i = first; i < operations->len; i++) {
        struct operation *operation = operations->pdata[i];
        if (operation->start_ns - transition_end_ns(transition) > (open ? RANK_PAUSE_NS : 0))
            break;
        if (operation->transition || !acts_on(transition, ranks, operation) ||
            (labels && !g_str_equal(operation->target->labels, labels)) ||
            (is_beside && operation->target->traced &&
             operation->target->pid_ns != transition->process->pid_ns))
            continue;
        operation->transition = transition;
        operation->under_criu |=
            transition->command == TRANSITION_SNAPSHOT || transition->command == TRANSITION_RESTORE;
        g_ptr_array_add(transition->operations, operation);
        if (open)
            transition->duration_ns =
                MAX(transition->duration_ns, operation_end_ns(operation) - transition->start_ns);
    }
}

/* What the operations tell that the transition's own events did not. */
static void learn_from_operations(struct transition *transition)
{
    g_autoptr(GHashTable) targets = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < transition->operations->len; i++) {
        const struct operation *operation = transition->operations->pdata[i];
        const struct operation *first = transition->operations->pdata[0];
        if (!transition->from_marks || operation->target->job == first->target->job)
            g_hash_table_add(targets, (void *)operation->target);
        if (!transition->target.server) {
            transition->target.server = operation->target->server;
            transition->target.labels = operation->target->labels;
        }
        if (!transition->target.pid)
            transition->target.pid = operation->target->pid;
        if (!*transition->target.command && transition->target.pid == operation->target->pid)
            transition->target.command = operation->target->command;
        bool ends_checkpointed =
            i + 1 == transition->operations->len && operation->action == ACTION_CHECKPOINT;
        if (transition->from_marks && transition->command == TRANSITION_RESUME && ends_checkpointed)
            transition->command = TRANSITION_SUSPEND;
    }
    if (!transition->ranks)
        transition->ranks = g_hash_table_size(targets);
}

/*
 * CRIU restores into a time namespace, where the monotonic clock goes on from the dump. So its work
 * shows even without marks: real time has jumped between a checkpoint and its restore.
 */
static void find_criu_by_clock(const GPtrArray *sides)
{
    g_autoptr(GHashTable) checkpoints =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (unsigned i = 0; i < sides->len; i++) {
        struct side *side = sides->pdata[i];
        if (!side->target || !side->operation || !side->identified)
            continue;
        /* Match by key: each restore of an image but the first is another `struct process`. */
        g_autofree char *key = process_key(side, side->pid);
        const struct side *before = g_hash_table_lookup(checkpoints, key);
        if (side->operation->action == ACTION_CHECKPOINT)
            g_hash_table_insert(checkpoints, g_steal_pointer(&key), side);
        else if (side->operation->action == ACTION_RESTORE && before &&
                 (double)side->identity.clock_offset_ns - before->identity.clock_offset_ns >=
                     SAME_CLOCK_NS)
            side->operation->under_criu = before->operation->under_criu = true;
    }
}

static int compare_transitions(const void *a, const void *b)
{
    const struct transition *left = *(struct transition *const *)a;
    const struct transition *right = *(struct transition *const *)b;
    return ORDER(left->start_ns, right->start_ns) ?: ORDER(left->op, right->op);
}

void transitions_assemble(struct timeline *timeline, const GPtrArray *sides)
{
    g_autoptr(GHashTable) ranks = finish_commands(timeline, sides);
    marks_assemble(timeline, sides);
    g_ptr_array_sort(timeline->transitions, compare_transitions);

    g_autoptr(GHashTable) machines = operations_by_machine(timeline->operations);

    /* The latest first, so that one that was killed does not take the next one's operations. */
    for (unsigned i = timeline->transitions->len; i-- > 0;) {
        struct transition *transition = timeline->transitions->pdata[i];
        const GPtrArray *nearby = g_hash_table_lookup(machines, transition->process->boot_id);
        if (nearby)
            claim_operations(transition, g_hash_table_lookup(ranks, transition), nearby);
        learn_from_operations(transition);
        stages_tile(transition);
        if (transition->from_marks)
            stages_add_operations(transition);
        stages_count_bytes(transition);
    }
    find_criu_by_clock(sides);
}
