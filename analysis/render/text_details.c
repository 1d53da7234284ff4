/* An operation from close by: its caller, its host, and the calls in each phase. */
#include "analysis/render/text_sections.h"

#define FEW_CALLS 3
#define FEW_FRAMES 5

/* Without --verbose, the shares of the operation that earn a phase its calls, and those a stack. */
#define CALLS_SHARE 0.001
#define STACK_SHARE 0.01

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

G_GNUC_PRINTF(2, 3)
static void list_add(GString *list, const char *format, ...)
{
    if (list->len)
        g_string_append(list, "; ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(list, format, arguments);
    va_end(arguments);
}

static void print_list(struct screen *screen, const char *label, const GString *list)
{
    if (!list->len)
        return;
    print_label(screen, label);
    screen_paragraph(screen, STYLE_PLAIN, VALUE_COLUMN, "%s", list->str);
}

/* A stripped library's frames are bare offsets, and those can share a line. */
static bool continues(const struct frame *frame, const struct frame *inner)
{
    return !frame->function && !inner->function && g_str_equal(frame->module, inner->module);
}

static void print_stack(struct screen *screen, const GArray *stack, int column, bool verbose)
{
    guint shown = !stack ? 0 : verbose ? stack->len : MIN(stack->len, FEW_FRAMES);
    for (guint i = 0; i < shown; i++) {
        const struct frame *frame = &g_array_index(stack, struct frame, i);
        if (i % FEW_FRAMES && continues(frame, frame - 1)) {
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

static void print_caller(struct screen *screen, const struct caller *caller, bool verbose)
{
    g_autoptr(GString) list = g_string_new(caller ? NULL : "not traced");
    if (caller) {
        list_add(list, "%s waited %s%s %s%s", describe_process(caller->process).text,
                 caller->unfinished ? "at least " : "", format_duration(caller->duration_ns).text,
                 caller->function ? "in " : "and used no public function",
                 caller->function ? caller->function : "");
        if (caller->unfinished)
            list_add(list, "it never returned");
        if (caller->process_startup_ns > 0)
            list_add(list, "it had started %s before",
                     format_duration(caller->process_startup_ns).text);
    }
    print_list(screen, "caller", list);
    if (caller)
        print_stack(screen, caller->stack, VALUE_COLUMN, verbose);
}

static void print_host(struct screen *screen, const struct operation *operation)
{
    const struct event_host_state *host = operation->host;
    if (!host)
        return;
    g_autoptr(GString) list = g_string_new(operation->target->host);
    list_add(list, "huge pages %s", *host->huge_pages ? host->huge_pages : "unknown");
    if (host->thread_node >= 0)
        list_add(list, "thread on NUMA node %d", host->thread_node);
    if (host->gpu_node >= 0)
        list_add(list, "GPU on node %d", host->gpu_node);
    if (host->cpus > 0)
        list_add(list, "%s", format_counted(host->cpus, "CPU").text);
    if (host->cpu_quota_milli > 0)
        list_add(list, "quota of %g CPUs", host->cpu_quota_milli / 1e3);
    if (operation->throttled_ns > 0)
        list_add(list, "throttled for %s", format_duration(operation->throttled_ns).text);
    if (host->memory_limit > 0)
        list_add(list, "memory limit %s, %s used", format_bytes(host->memory_limit).text,
                 format_bytes(MAX(host->memory_used, 0)).text);
    if (host->memory_available >= 0)
        list_add(list, "%s available", format_bytes(host->memory_available).text);
    print_list(screen, "host", list);
}

static void print_boost(struct screen *screen, const struct event_boost *boost)
{
    if (!boost)
        return;
    g_autoptr(GString) list = g_string_new(NULL);
    if (boost->state == BOOST_ON)
        list_add(list, "on; %s; %s; %s pages", format_counted(boost->threads, "thread").text,
                 boost->instructions, boost->huge_pages ? "huge" : "small");
    else
        list_add(list, "stayed out: %s", boost_state_name(boost->state));
    if (boost->ranks > 1)
        list_add(list, "CPUs shared by %u ranks", boost->ranks);
    if (boost->fault_wait_ns)
        list_add(list, "waited %s for pages", format_duration(whole(boost->fault_wait_ns)).text);
    if (boost->reused)
        list_add(list, "used the kept buffer");
    if (boost->sparse)
        list_add(list, "%s of zeros not stored", format_bytes(boost->zero_bytes).text);
    if (boost->kept_bytes)
        list_add(list, "keeps %s of host memory", format_bytes(boost->kept_bytes).text);
    print_list(screen, "boost", list);
}

static void print_tracer(struct screen *screen, const struct operation *operation)
{
    uint64_t emitting_ns = 0;
    for (enum phase_kind kind = 0; kind < PHASE_KINDS; kind++)
        emitting_ns += phase_sum(operation, kind).tracer_ns;
    g_autoptr(GString) list = g_string_new(NULL);
    if (emitting_ns)
        list_add(list, "%s within the operation", format_duration(whole(emitting_ns)).text);
    if (operation->tracer_startup_ns)
        list_add(list, "%s of start-up before it",
                 format_duration(operation->tracer_startup_ns).text);
    if (operation->caller && operation->caller->tracer_startup_ns)
        list_add(list, "%s of start-up in the caller",
                 format_duration(operation->caller->tracer_startup_ns).text);
    print_list(screen, "tracer", list);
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

static void print_usage(struct screen *screen, const struct phase *phase)
{
    const struct event_phase_end *usage = &phase->usage;
    g_autoptr(GString) list = g_string_new(format_duration(phase->duration_ns).text);
    if (phase->finished)
        list_add(list, "%sCPU %s user, %s system; %s", usage->whole_process ? "the process's " : "",
                 format_duration(whole(usage->user_ns)).text,
                 format_duration(whole(usage->system_ns)).text,
                 format_counted(usage->minor_faults + usage->major_faults, "fault").text);
    else
        list_add(list, "unfinished");
    if (phase->kind == PHASE_COPY)
        list_add(list, "%s between copies (inferred: waiting for the GPU)",
                 format_duration(phase->between_copies_ns).text);
    else
        list_add(list, "%s unaccounted",
                 format_duration(phase->duration_ns - phase->traced_ns).text);
    print_list(screen, phase_kind_name(phase->kind), list);
}

static void print_phase(struct screen *screen, const struct operation *operation,
                        const struct phase *phase, bool verbose)
{
    print_usage(screen, phase);
    if (!verbose && operation->status == OPERATION_OK &&
        share_of(phase->duration_ns, operation->duration_ns) < CALLS_SHARE)
        return;
    for (guint i = 0; i < phase->totals->len && (verbose || i < FEW_CALLS); i++) {
        const struct call_total *total = &g_array_index(phase->totals, struct call_total, i);
        print_calls(screen, total);
        if (verbose ||
            (i == 0 && share_of(total->duration_ns, operation->duration_ns) >= STACK_SHARE))
            print_stack(screen, total->stack, STACK_COLUMN, verbose);
    }
}

static void print_operation(struct screen *screen, const struct operation *operation, bool verbose)
{
    screen_heading(screen,
                   words_printf("The %s of %s, %s into the trace", action_name(operation->action),
                                describe_process(operation->target).text,
                                format_duration(operation->start_ns).text)
                       .text);
    print_caller(screen, operation->caller, verbose);
    print_host(screen, operation);
    print_boost(screen, operation->boost);
    print_tracer(screen, operation);
    for (guint i = 0; i < operation->phases->len; i++)
        print_phase(screen, operation, &g_array_index(operation->phases, struct phase, i), verbose);
}

void text_details(struct screen *screen, const struct report *report, bool verbose)
{
    for (guint i = 0; verbose && i < report->timeline->operations->len; i++)
        print_operation(screen, report->timeline->operations->pdata[i], verbose);
    for (guint i = 0; !verbose && i < report->series->len; i++) {
        const struct series *series = report->series->pdata[i];
        const struct operation *operation = series->typical;
        bool routine = !action_copies(operation->action) && operation->status == OPERATION_OK;
        if (!routine && series_is_featured(report, series))
            print_operation(screen, operation, verbose);
    }
}
