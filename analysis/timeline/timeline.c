#include "analysis/timeline/timeline.h"

#include "analysis/timeline/spill.h"
#include "common/units.h"

#define STRING_BLOCK_BYTES 4096

static const struct process unknown_process = {.command = "",
                                               .host = "",
                                               .boot_id = "",
                                               .driver = "",
                                               .kernel_module = "",
                                               .tracer = "",
                                               .labels = "",
                                               .rank = -1};

static void operation_free(void *item)
{
    struct operation *operation = item;
    g_free(operation->caller);
    g_free(operation->host);
    g_free(operation->boost);
    g_free(operation->store);
    g_free(operation->probe_run);
    g_free(operation->exit);
    g_array_unref(operation->store_files);
    g_array_unref(operation->phases);
    g_free(operation);
}

static void transition_free(void *item)
{
    struct transition *transition = item;
    g_array_unref(transition->stages);
    g_ptr_array_unref(transition->operations);
    g_free(transition);
}

struct timeline *timeline_new(void)
{
    struct timeline *timeline = g_new0(struct timeline, 1);
    timeline->warnings = g_ptr_array_new_with_free_func(g_free);
    timeline->processes = g_ptr_array_new_with_free_func(g_free);
    timeline->servers = g_ptr_array_new_with_free_func(g_free);
    timeline->operations = g_ptr_array_new_with_free_func(operation_free);
    timeline->transitions = g_ptr_array_new_with_free_func(transition_free);
    timeline->strings = g_string_chunk_new(STRING_BLOCK_BYTES);
    timeline->spill = spill_new(timeline);
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    if (!timeline)
        return;
    g_ptr_array_unref(timeline->warnings);
    g_ptr_array_unref(timeline->processes);
    g_ptr_array_unref(timeline->servers);
    g_ptr_array_unref(timeline->operations);
    g_ptr_array_unref(timeline->transitions);
    g_free(timeline->link);
    g_clear_pointer(&timeline->stacks, g_hash_table_unref);
    spill_free(timeline->spill);
    g_string_chunk_free(timeline->strings);
    g_free(timeline);
}

const char *timeline_text(struct timeline *timeline, const char *text)
{
    if (!text || g_utf8_validate(text, -1, NULL))
        return g_string_chunk_insert_const(timeline->strings, text ? text : "");
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_string_chunk_insert_const(timeline->strings, valid);
}

struct process *timeline_add_process(struct timeline *timeline)
{
    struct process *process = g_new(struct process, 1);
    *process = unknown_process;
    g_ptr_array_add(timeline->processes, process);
    return process;
}

struct operation *timeline_add_operation(struct timeline *timeline, const struct process *target)
{
    struct operation *operation = g_new(struct operation, 1);
    *operation = (struct operation){
        .target = target,
        .state_before = -1,
        .state_after = -1,
        .gpus = "",
        .throttled_ns = -1,
        .store_files = g_array_new(FALSE, TRUE, sizeof(struct event_store)),
        .phases = g_array_new(FALSE, TRUE, sizeof(struct phase)),
    };
    g_ptr_array_add(timeline->operations, operation);
    return operation;
}

struct phase *operation_add_phase(struct operation *operation, enum phase_kind kind)
{
    struct phase phase = {.kind = kind};
    g_array_append_val(operation->phases, phase);
    return &g_array_index(operation->phases, struct phase, operation->phases->len - 1);
}

struct transition *timeline_add_transition(struct timeline *timeline)
{
    struct transition *transition = g_new(struct transition, 1);
    *transition = (struct transition){
        .status = OPERATION_UNFINISHED,
        .cause = "",
        .target = unknown_process,
        .stages = g_array_new(FALSE, TRUE, sizeof(struct stage)),
        .operations = g_ptr_array_new(),
    };
    g_ptr_array_add(timeline->transitions, transition);
    return transition;
}

static gboolean has_op(const void *transition, const void *op)
{
    return ((const struct transition *)transition)->op == *(const uint64_t *)op;
}

bool timeline_keep_transition(struct timeline *timeline, uint64_t op)
{
    guint index;
    if (!g_ptr_array_find_with_equal_func(timeline->transitions, &op, has_op, &index))
        return false;
    struct transition *transition = timeline->transitions->pdata[index];
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    g_hash_table_add(kept, transition);
    for (guint i = 0; i < transition->operations->len; i++)
        g_hash_table_add(kept, transition->operations->pdata[i]);
    keep_members(timeline->operations, kept);
    keep_members(timeline->transitions, kept);
    return true;
}

void keep_members(GPtrArray *array, GHashTable *set)
{
    guint count = 0;
    for (guint i = 0; i < array->len; i++) {
        void *item = array->pdata[i];
        if (!g_hash_table_contains(set, item))
            continue;
        array->pdata[i] = array->pdata[count];
        array->pdata[count++] = item;
    }
    g_ptr_array_set_size(array, (int)count);
}

static void shift_call(struct call *call, int64_t ns)
{
    if (call->start_ns)
        call->start_ns -= ns;
}

static void shift_operation(struct operation *operation, int64_t ns)
{
    operation->start_ns -= ns;
    if (operation->caller)
        operation->caller->start_ns -= ns;
    for (unsigned i = 0; i < operation->phases->len; i++)
        g_array_index(operation->phases, struct phase, i).start_ns -= ns;
    shift_call(&operation->first_failure, ns);
    shift_call(&operation->last_call, ns);
}

static void shift_transition(struct transition *transition, int64_t ns)
{
    transition->start_ns -= ns;
    for (unsigned i = 0; i < transition->stages->len; i++)
        g_array_index(transition->stages, struct stage, i).start_ns -= ns;
}

/* The spill keeps Unix times, and subtracts the origin when it is read. */
void timeline_move_origin(struct timeline *timeline, int64_t ns)
{
    timeline->origin_unix_ns += ns;
    for (unsigned i = 0; i < timeline->transitions->len; i++)
        shift_transition(timeline->transitions->pdata[i], ns);
    for (unsigned i = 0; i < timeline->operations->len; i++)
        shift_operation(timeline->operations->pdata[i], ns);
}

char *local_time(int64_t unix_ns)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_local(unix_ns / NS_PER_S);
    return g_date_time_format(time, "%F %T %Z");
}

bool call_failed(const struct call *call)
{
    return call->error || call->status;
}

int64_t operation_end_ns(const struct operation *operation)
{
    return operation->start_ns + operation->duration_ns;
}

int64_t transition_end_ns(const struct transition *transition)
{
    return transition->start_ns + transition->duration_ns;
}

bool start_saved(const struct event_started *started, int64_t *saved_ns)
{
    *saved_ns = (int64_t)started->ordinary_ns - (int64_t)started->duration_ns;
    return started->kind == START_RESTORED && started->ordinary_ns;
}

bool transition_starts_server(const struct transition *transition)
{
    return transition->command == TRANSITION_RESUME || transition->command == TRANSITION_RESTORE;
}
