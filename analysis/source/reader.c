#include "analysis/source/reader.h"

#define WARNINGS_MAX 20

static bool is_repeated(struct reading *reading, uint64_t op)
{
    void *key = GSIZE_TO_POINTER(op);
    void *owner;
    if (g_hash_table_lookup_extended(reading->owners, key, NULL, &owner))
        return GPOINTER_TO_UINT(owner) != reading->source.number;
    g_hash_table_insert(reading->owners, key, GUINT_TO_POINTER(reading->source.number));
    return false;
}

bool reading_deliver(struct reading *reading, const struct event *event, int64_t unix_ns,
                     GError **error)
{
    if (event->id == EVENT_PROCESS && event->process.format > TRACE_FORMAT_VERSION)
        return fail(error,
                    "the trace has format %u, and this ckscope reads up to %d: use a newer ckscope",
                    event->process.format, TRACE_FORMAT_VERSION);

    struct source_tally *source = &reading->source;
    bool same_op = source->fresh_events && event->origin.op == source->fresh_op;
    if (!same_op && is_repeated(reading, event->origin.op)) {
        source->repeated_events++;
    } else {
        source->fresh_op = event->origin.op;
        source->fresh_events++;
        reading->handle(reading->context, event, unix_ns);
    }
    return true;
}

void reading_end_source(struct reading *reading)
{
    const struct source_tally *source = &reading->source;
    if (source->fresh_events || !source->repeated_events) {
        reading->losses.events += source->losses.events;
        reading->losses.gaps += source->losses.gaps;
    }
    reading->source = (struct source_tally){.number = source->number + 1};
}

void add_warning(GPtrArray *warnings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *line = warnings->len < WARNINGS_MAX
                                ? g_strdelimit(g_utf8_make_valid(text, -1), "\r\n", ' ')
                                : g_strdup("further warnings are left out");
    if (!g_ptr_array_find_with_equal_func(warnings, line, g_str_equal, NULL))
        g_ptr_array_add(warnings, g_steal_pointer(&line));
}
