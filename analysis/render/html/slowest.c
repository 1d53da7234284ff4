/* The trace's slowest calls. */
#include "analysis/render/html/page.h"

#define SLOWEST_SHOWN 10
#define OF_ONE_NAME 3 /* or a sweep would list nothing but its mmaps */

struct slow_call {
    struct call call;
    const struct operation *operation;
};

static int slowest_first(const void *a, const void *b)
{
    const struct slow_call *one = a, *other = b;
    return ORDER(other->call.duration_ns, one->call.duration_ns);
}

static unsigned count_alike(const struct slow_call *shown, unsigned count, const struct call *call)
{
    unsigned alike = 0;
    for (unsigned i = 0; i < count; i++)
        alike += shown[i].call.kind == call->kind && shown[i].call.subject == call->subject;
    return alike;
}

static struct short_text describe_place(struct slow_call slow)
{
    const GArray *phases = slow.operation->phases;
    const char *action = action_name(slow.operation->action);
    for (guint i = phases->len; i-- > 0;) {
        const struct phase *phase = &g_array_index(phases, struct phase, i);
        if (phase->start_ns <= slow.call.start_ns)
            return format_text("%s: %s", action, phase_kind_name(phase->kind));
    }
    return format_text("%s", action);
}

static json_t *slow_row(const struct page *page, struct slow_call slow, int64_t longest_ns)
{
    const struct call *call = &slow.call;
    json_t *row = json_pack(
        "{si sI sI sf}", "tid", call->tid, "start_ns", (json_int_t)call->start_ns, "duration_ns",
        (json_int_t)call->duration_ns, "width", share_of(call->duration_ns, longest_ns));
    put(row, "drawn", json_boolean(!operation_lacks_calls(page, slow.operation)));
    put(row, "place", link_to_operation(page, slow.operation));
    put_text(row, "name", call_label(call->kind, call->subject).text);
    put_text(row, "time", format_duration(call->duration_ns).text);
    put_text(row, "bytes", call->bytes ? format_bytes(call->bytes).text : "");
    put_text(row, "within", describe_place(slow).text);
    put_text(row, "target", target_title(page, slow.operation));
    put_text(row, "identity", slow.operation->target->labels);
    return row;
}

/* Leaves those that would be shown, slowest first. */
static void keep_shown(GArray *candidates)
{
    g_array_sort(candidates, slowest_first);
    struct slow_call *calls = (struct slow_call *)candidates->data;
    guint count = 0;
    for (guint i = 0; i < candidates->len && count < SLOWEST_SHOWN; i++)
        if (count_alike(calls, count, &calls[i].call) < OF_ONE_NAME)
            calls[count++] = calls[i];
    g_array_set_size(candidates, count);
}

json_t *page_slowest_calls(const struct page *page)
{
    const struct timeline *timeline = page->report->timeline;
    g_autoptr(GArray) shown = g_array_new(false, false, sizeof(struct slow_call));
    for (guint i = 0; i < timeline->operations->len; i++) {
        const struct operation *operation = timeline->operations->pdata[i];
        g_autoptr(GArray) slowest = operation_slowest_calls(operation);
        for (guint j = 0; j < slowest->len; j++) {
            struct slow_call slow = {g_array_index(slowest, struct call, j), operation};
            g_array_append_val(shown, slow);
        }
        keep_shown(shown);
    }

    json_t *rows = json_array();
    const struct slow_call *calls = (struct slow_call *)shown->data;
    for (guint i = 0; i < shown->len; i++)
        json_array_append_new(rows, slow_row(page, calls[i], calls[0].call.duration_ns));
    return rows;
}
