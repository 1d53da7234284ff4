/* The details of an operation: its caller, its host, and the calls in each phase. */
#include "analysis/describe/describe.h"
#include "analysis/render/text_sections.h"

#define FRAMES_IN_A_LINE 5

enum {
    LABEL_COLUMN = 2,
    VALUE_COLUMN = 12,
    STACK_COLUMN = 21,
};

static void print_label(struct screen *screen, const char *label)
{
    screen_tab(screen, LABEL_COLUMN);
    screen_print(screen, STYLE_BOLD, "%s", label);
    screen_tab(screen, VALUE_COLUMN);
}

/* Frees the text. */
static void print_detail(struct screen *screen, const char *label, char *text)
{
    if (*text) {
        print_label(screen, label);
        screen_paragraph(screen, STYLE_PLAIN, VALUE_COLUMN, "%s", text);
    }
    g_free(text);
}

/* A stripped library's frames are bare offsets, and those can share a line. */
static bool continues(const struct frame *frame, const struct frame *inner)
{
    return !frame->function && !inner->function && g_str_equal(frame->module, inner->module);
}

static void print_stack(struct screen *screen, const GArray *stack, int column)
{
    guint shown = stack ? stack->len : 0;
    for (guint i = 0; i < shown; i++) {
        const struct frame *frame = &g_array_index(stack, struct frame, i);
        if (i % FRAMES_IN_A_LINE && continues(frame, frame - 1)) {
            screen_print(screen, STYLE_DIM, " < 0x%" G_GINT64_MODIFIER "x", frame->offset);
            continue;
        }
        if (i)
            screen_end_line(screen);
        screen_tab(screen, column);
        screen_print(screen, STYLE_DIM, "%4s %s", i ? "<" : "from", describe_frame(frame).text);
    }
    if (shown)
        screen_end_line(screen);
}

static void print_calls(struct screen *screen, const struct call_total *total)
{
    screen_print(screen, STYLE_PLAIN, "%11s %6s x %s", format_duration(total->duration_ns).text,
                 format_count(total->count).text, call_label(total->kind, total->subject).text);
    if (total->bytes)
        screen_print(screen, STYLE_PLAIN, ", %s", format_bytes(total->bytes).text);
    if (total->count > 1)
        screen_print(screen, STYLE_DIM, ", longest %s", format_duration(total->longest_ns).text);
    if (total->failures)
        screen_print(screen, STYLE_YELLOW, ", %s failed", format_count(total->failures).text);
    screen_end_line(screen);
}

static void print_phase(struct screen *screen, const struct phase *phase)
{
    print_detail(screen, phase_kind_name(phase->kind), describe_phase_time(phase));
    g_autoptr(GArray) totals = phase_totals(phase);
    for (guint i = 0; i < totals->len; i++) {
        const struct call_total *total = &g_array_index(totals, struct call_total, i);
        print_calls(screen, total);
        print_stack(screen, total->stack, STACK_COLUMN);
    }
}

static void print_operation(struct screen *screen, const struct operation *operation)
{
    screen_heading(screen,
                   format_text("The %s of %s, %s into the trace", action_name(operation->action),
                               describe_process(operation->target).text,
                               format_duration(operation->start_ns).text)
                       .text);
    print_detail(screen, "server", describe_identity(operation));
    print_detail(screen, "caller", describe_caller(operation->caller));
    if (operation->caller)
        print_stack(screen, operation->caller->stack, VALUE_COLUMN);
    print_detail(screen, "host", describe_host(operation));
    print_detail(screen, "boost", describe_boost(operation));
    for (guint i = 0; i < operation->store_files->len; i++)
        print_detail(screen, "store",
                     describe_store_file(
                         operation, &g_array_index(operation->store_files, struct event_store, i)));
    print_detail(screen, "tracer", describe_tracer(operation));
    for (guint i = 0; i < operation->phases->len; i++)
        print_phase(screen, &g_array_index(operation->phases, struct phase, i));
}

void text_details(struct screen *screen, const struct report *report)
{
    for (guint i = 0; i < report->timeline->operations->len; i++)
        print_operation(screen, report->timeline->operations->pdata[i]);
}
