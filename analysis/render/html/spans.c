/* The timeline's spans above the calls, each with the text that selecting it shows. */
#include "analysis/describe/describe.h"
#include "analysis/render/html/page.h"

#define CALL_TOTALS_SHOWN 6

static json_t *span_new(const char *level, const char *name, const char *colour, int64_t start_ns,
                        int64_t duration_ns)
{
    return json_pack("{ss ss ss sI sI s{}}", "level", level, "name", name, "colour", colour,
                     "start_ns", (json_int_t)start_ns, "duration_ns", (json_int_t)duration_ns,
                     "facts");
}

static json_t *outcome_span(const char *level, const char *name, enum operation_status status,
                            int64_t start_ns, int64_t duration_ns)
{
    if (status == OPERATION_OK)
        return span_new(level, name, "operation", start_ns, duration_ns);
    return span_new(level, format_text("%s (%s)", name, status_name(status)).text, "failed",
                    start_ns, duration_ns);
}

/* Adds a line to what the page shows of a selected span, unless the text is empty. */
static void tell(json_t *span, const char *label, const char *text)
{
    put_text(json_object_get(span, "facts"), label, text);
}

/* Frees the text. */
static void tell_detail(json_t *span, const char *label, char *text)
{
    put_new_text(json_object_get(span, "facts"), label, text);
}

static void tell_bytes(json_t *span, uint64_t bytes, int64_t ns, bool has_rate)
{
    if (bytes)
        tell(span, "Bytes", format_bytes(bytes).text);
    if (bytes && ns > 0 && has_rate)
        tell(span, "Rate", format_rate(rate_of(bytes, ns)).text);
}

static void tell_share(json_t *span, const char *whole_name, int64_t ns, int64_t whole_ns)
{
    tell(span, format_text("Of the %s", whole_name).text,
         format_share(share_of(ns, whole_ns)).text);
}

/* Cards and findings add up stages or phases of one name, so a span also shows that sum. */
static void tell_sum(json_t *span, int64_t ns, int64_t sum_ns)
{
    if (sum_ns != ns)
        tell(span, "With the others of its name", format_duration(sum_ns).text);
}

/* Writes the stack unless an equal one was written before, and returns its number. */
static json_t *stack_number(const struct page *page, const GArray *stack)
{
    json_auto_t *frames = json_array();
    for (guint i = 0; i < stack->len; i++) {
        const struct frame *frame = &g_array_index(stack, struct frame, i);
        json_array_append_new(
            frames, json_pack("{ss so}", "text", describe_frame(frame).text, "file",
                              json_sprintf("%s, build id %s", frame->module,
                                           *frame->build_id ? frame->build_id : "unknown")));
    }
    g_autofree char *key = json_dumps(frames, JSON_COMPACT);
    void *number;
    if (!g_hash_table_lookup_extended(page->stacks, key, NULL, &number)) {
        number = GUINT_TO_POINTER(g_hash_table_size(page->stacks));
        g_hash_table_insert(page->stacks, g_steal_pointer(&key), number);
        page_write(page, "stack", json_pack("{sO}", "frames", frames));
    }
    return json_integer(GPOINTER_TO_UINT(number));
}

static void write_stage(const struct page *page, const struct transition *transition,
                        const struct stage *stage, const struct stage *sum)
{
    json_t *span = span_new("stage", stage->name, stage_colour(stage->name), stage->start_ns,
                            stage->duration_ns);
    tell(span, "Target", describe_server(transition).text);
    tell(span, "Labels", transition->target.labels);
    tell_share(span, transition_command_name(transition->command), stage->duration_ns,
               transition->duration_ns);
    tell_sum(span, stage->duration_ns, sum->duration_ns);
    tell(span, "Moved", describe_stage(transition, stage).text);
    if (is_linked_to(page, stage))
        put(span, "place", link_to_stage(page, transition, stage));
    page_write(page, "span", span);
}

static void write_stages(const struct page *page, const struct transition *transition)
{
    g_autoptr(GArray) sums = stage_sums(transition);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < sums->len; i++) {
        struct stage *sum = &g_array_index(sums, struct stage, i);
        g_hash_table_insert(by_name, (void *)sum->name, sum);
    }
    for (guint i = 0; i < transition->stages->len; i++) {
        const struct stage *stage = &g_array_index(transition->stages, struct stage, i);
        write_stage(page, transition, stage, g_hash_table_lookup(by_name, stage->name));
    }
}

void write_transition_spans(const struct page *page, const struct transition *transition)
{
    const struct stage *stopped_in = transition_stopped_in(transition);
    const struct operation *copy = transition_first_copy(transition);
    json_t *span = outcome_span("transition", transition_command_name(transition->command),
                                transition->status, transition->start_ns, transition->duration_ns);
    put(span, "place", transition_place(page, transition));
    tell(span, "Target", describe_server(transition).text);
    tell(span, "Labels", transition->target.labels);
    tell_bytes(span, transition_bytes(transition), transition->duration_ns, false);
    tell(span, "Ranks", transition->ranks ? format_count(transition->ranks).text : "");
    tell(span, "Mode", copy ? describe_mode_tag(copy).text : "");
    tell(span, "In a named stage", format_share(transition_named_share(transition)).text);
    tell(span, "Stopped in", stopped_in ? stopped_in->name : "");
    tell(span, "Cause", transition->cause);
    page_write(page, "span", span);
    if (transition_in_full(page, transition))
        write_stages(page, transition);
}

static void write_caller(const struct page *page, const struct operation *operation)
{
    const struct caller *caller = operation->caller;
    struct short_text request = format_text("request %s", action_name(operation->action));
    json_t *span = span_new("caller", caller->function ? caller->function : request.text, "caller",
                            caller->start_ns, caller->duration_ns);
    tell_detail(span, "Caller", describe_caller(caller));
    if (caller->stack)
        put(span, "stack", stack_number(page, caller->stack));
    page_write(page, "span", span);
}

/* The calls that took longest, and any that failed. */
static json_t *call_totals(const struct phase *phase)
{
    json_t *rows = json_array();
    g_autoptr(GArray) totals = phase_totals(phase);
    for (guint i = 0; i < totals->len; i++) {
        const struct call_total *total = &g_array_index(totals, struct call_total, i);
        if (i >= CALL_TOTALS_SHOWN && !total->failures)
            continue;
        json_array_append_new(rows,
                              json_pack("[sssss]", call_label(total->kind, total->subject).text,
                                        format_count(total->count).text,
                                        format_duration(total->duration_ns).text,
                                        format_duration(total->longest_ns).text,
                                        total->failures ? format_count(total->failures).text : ""));
    }
    return rows;
}

static void write_phase(const struct page *page, const struct operation *operation,
                        const struct phase *phase)
{
    const char *name = phase_kind_name(phase->kind);
    json_t *span = span_new("phase", name, name, phase->start_ns, phase->duration_ns);
    tell_bytes(span, phase->bytes, phase->duration_ns, operation_copied_by_driver(operation));
    tell_share(span, action_name(operation->action), phase->duration_ns, operation->duration_ns);
    tell_sum(span, phase->duration_ns, phase_sum(operation, phase->kind).duration_ns);
    tell_detail(span, "Time", describe_phase_time(phase));
    if (phase->kind == PHASE_COPY && operation_copied_by_driver(operation))
        put(span, "copy_rate", json_real(rate_of(phase->bytes, phase->duration_ns)));
    if (is_linked_to(page, phase))
        put(span, "place", link_to_phase(page, operation, phase));
    put(span, "totals", call_totals(phase));
    page_write(page, "span", span);
}

/* A stack is taken at the first slow call of each name, so each says which call it belongs to. */
static json_t *call_stacks(const struct page *page, const struct operation *operation)
{
    json_t *stacks = json_array();
    for (guint i = 0; i < operation->phases->len; i++) {
        g_autoptr(GArray) totals = phase_totals(&g_array_index(operation->phases, struct phase, i));
        for (guint j = 0; j < totals->len; j++) {
            const struct call_total *total = &g_array_index(totals, struct call_total, j);
            if (total->stack)
                json_array_append_new(stacks,
                                      json_pack("{ss sI so}", "name",
                                                call_label(total->kind, total->subject).text,
                                                "start_ns", (json_int_t)total->stack_start_ns,
                                                "stack", stack_number(page, total->stack)));
        }
    }
    return stacks;
}

void write_operation_spans(const struct page *page, const struct operation *operation)
{
    json_t *span = outcome_span("operation", action_name(operation->action), operation->status,
                                operation->start_ns, operation->duration_ns);
    put(span, "place", operation_place(page, operation));
    tell_bytes(span, operation->bytes, operation->duration_ns, operation_copied(operation));
    tell(span, "GPU", operation->gpus);
    tell(span, "Mode", describe_mode_tag(operation).text);
    if (!operation_in_full(page, operation)) {
        page_write(page, "span", span);
        return;
    }

    tell(span, "Calls", operation_lacks_calls(page, operation) ? "left out of this page" : "");
    tell(span, "Asked as", operation->toggle ? "a toggle" : "");
    tell_detail(span, "Host", describe_host(operation));
    tell_detail(span, "Boost", describe_boost(operation));
    tell_detail(span, "Tracer", describe_tracer(operation));
    json_t *lines = operation_lines(page, operation);
    append_text(lines, operation->target_traced ? describe_unaccounted(operation).text : "");
    put(span, "lines", lines);
    put(span, "stacks", call_stacks(page, operation));
    page_write(page, "span", span);

    if (operation->caller)
        write_caller(page, operation);
    for (guint i = 0; i < operation->phases->len; i++)
        write_phase(page, operation, &g_array_index(operation->phases, struct phase, i));
}
