/*
 * Prints all of a timeline as JSON, so that the reader's tests do not depend on any renderer.
 *
 *   dump_timeline FOLDER            dump_timeline FOLDER DESTINATION   (exports CTF instead)
 */
#include <jansson.h>

#include "analysis/assemble/load.h"
#include "analysis/source/ctf/export.h"
#include "tracepoints/schema.h"

#define NUMBER(from, name) json_object_set_new(json, #name, json_integer((from)->name))
#define TEXT(from, name) json_object_set_new(json, #name, json_pack("s?", (from)->name))
#define CHILD(name, value) json_object_set_new(json, name, value)

static json_t *list(GArray *array, json_t *(*dump)(const void *item))
{
    json_t *json = array ? json_array() : json_null();
    for (unsigned i = 0; array && i < array->len; i++)
        json_array_append_new(json, dump(array->data + i * g_array_get_element_size(array)));
    return json;
}

static json_t *dump_process(const struct process *process)
{
    json_t *json = json_object();
    NUMBER(process, pid), NUMBER(process, pid_ns), NUMBER(process, traced);
    TEXT(process, command), TEXT(process, host), TEXT(process, driver);
    TEXT(process, labels), NUMBER(process, rank), NUMBER(process, job);
    CHILD("server", process->server ? json_string(process->server->name) : json_null());
    return json;
}

static json_t *dump_frame(const void *item)
{
    const struct frame *frame = item;
    json_t *json = json_object();
    TEXT(frame, module), TEXT(frame, function), NUMBER(frame, offset);
    return json;
}

static json_t *dump_call(const void *item)
{
    const struct call *call = item;
    if (call->kind == CALL_NONE)
        return json_null();
    json_t *json = json_pack("{ss}", "name", call_kind_name(call->kind));
    NUMBER(call, start_ns), NUMBER(call, duration_ns), NUMBER(call, bytes), NUMBER(call, subject);
    NUMBER(call, tid), NUMBER(call, error), NUMBER(call, status), NUMBER(call, finished);
    TEXT(call, path);
    return json;
}

static json_t *dump_total(const void *item)
{
    const struct call_total *total = item;
    json_t *json = json_pack("{ss}", "name", call_kind_name(total->kind));
    NUMBER(total, subject), NUMBER(total, count), NUMBER(total, failures), NUMBER(total, bytes);
    NUMBER(total, duration_ns), NUMBER(total, longest_ns);
    CHILD("stack", list(total->stack, dump_frame));
    return json;
}

static json_t *dump_phase(const void *item)
{
    const struct phase *phase = item;
    json_t *json = json_pack("{ss}", "name", phase_kind_name(phase->kind));
    NUMBER(phase, start_ns), NUMBER(phase, duration_ns), NUMBER(phase, bytes);
    NUMBER(phase, finished), NUMBER(phase, traced_ns), NUMBER(phase, memcpy_ns);
    NUMBER(phase, between_copies_ns), NUMBER(phase, copy_threads);
    NUMBER(&phase->usage, minor_faults);
    g_autoptr(GArray) totals = phase_totals(phase);
    CHILD("totals", list(totals, dump_total));
    return json;
}

static json_t *dump_caller(const struct caller *caller)
{
    json_t *json = dump_process(caller->process);
    TEXT(caller, function), NUMBER(caller, start_ns), NUMBER(caller, duration_ns);
    NUMBER(caller, tracer_startup_ns), NUMBER(caller, process_startup_ns);
    NUMBER(caller, target_went_away), NUMBER(caller, unfinished);
    CHILD("stack", list(caller->stack, dump_frame));
    return json;
}

static json_t *dump_operation(const struct operation *op)
{
    static const char *const statuses[] = {"ok", "failed", "unfinished"};
    json_t *json =
        json_pack("{ss ss}", "action", action_name(op->action), "status", statuses[op->status]);
    NUMBER(op, toggle), NUMBER(op, result), NUMBER(op, state_before), NUMBER(op, state_after);
    NUMBER(op, start_ns), NUMBER(op, duration_ns), NUMBER(op, tracer_startup_ns);
    NUMBER(op, target_traced), NUMBER(op, conversation_unknown), NUMBER(op, start_missing);
    NUMBER(op, bytes), NUMBER(op, staging_bytes), NUMBER(op, staging_buffers);
    CHILD("target", dump_process(op->target));
    TEXT(op, gpus);
    CHILD("caller", op->caller ? dump_caller(op->caller) : json_null());
    CHILD("phases", list(op->phases, dump_phase));
    g_autoptr(GArray) calls = operation_calls(op);
    CHILD("calls", list(calls, dump_call));
    g_autoptr(GArray) slowest = operation_slowest_calls(op);
    CHILD("slowest_calls", list(slowest, dump_call));
    CHILD("first_failure", dump_call(&op->first_failure));
    CHILD("last_call", dump_call(&op->last_call));
    CHILD("huge_pages", json_pack("s?", op->host ? op->host->huge_pages : NULL));
    CHILD("boost", json_pack("s?", op->boost ? boost_state_name(op->boost->state) : NULL));
    CHILD("probe_size", op->probe_run ? json_integer(op->probe_run->size) : json_null());
    return json;
}

static json_t *dump_timeline(const struct timeline *timeline)
{
    json_t *operations = json_array(), *warnings = json_array();
    for (unsigned i = 0; i < timeline->operations->len; i++)
        json_array_append_new(operations, dump_operation(timeline->operations->pdata[i]));
    for (unsigned i = 0; i < timeline->warnings->len; i++)
        json_array_append_new(warnings, json_string(timeline->warnings->pdata[i]));

    json_t *json =
        json_pack("{so so si ss?}", "operations", operations, "warnings", warnings, "processes",
                  timeline->processes->len, "card", timeline->link ? timeline->link->card : NULL);
    NUMBER(timeline, origin_unix_ns), NUMBER(timeline, replayed), NUMBER(timeline, lost_events);
    NUMBER(timeline, more_may_be_lost);
    return json;
}

static bool print_timeline(const char *folder, GError **error)
{
    g_autoptr(Timeline) timeline = timeline_load(folder, LOAD_CALLS, (struct selection){0}, error);
    if (!timeline)
        return false;
    json_auto_t *json = dump_timeline(timeline);
    return json_dumpf(json, stdout, JSON_INDENT(1)) == 0;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    struct ctf_export_options options = {.warnings = warnings};
    if (argc == 3 ? export_ctf(argv[1], argv[2], &options, &error)
                  : argc == 2 && print_timeline(argv[1], &error))
        return 0;
    fprintf(stderr, "%s\n", error ? error->message : "usage: dump_timeline FOLDER [DESTINATION]");
    return 1;
}
