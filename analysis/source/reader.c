#include "analysis/source/reader.h"

#define WARNINGS_MAX 20

static bool is_repeated(struct reader *reader, uint64_t op)
{
    void *key = GSIZE_TO_POINTER(op);
    void *owner;
    if (g_hash_table_lookup_extended(reader->owners, key, NULL, &owner))
        return GPOINTER_TO_UINT(owner) != reader->source.number;
    g_hash_table_insert(reader->owners, key, GUINT_TO_POINTER(reader->source.number));
    return false;
}

bool reader_deliver(struct reader *reader, const struct event *event, int64_t unix_ns,
                    GError **error)
{
    if (event->id == EVENT_PROCESS && event->process.format > TRACE_FORMAT_VERSION)
        return fail(error,
                    "the trace has format %u, and this ckscope reads up to %d: use a newer ckscope",
                    event->process.format, TRACE_FORMAT_VERSION);

    struct source_tally *source = &reader->source;
    bool same_op = source->fresh_events && event->origin.op == source->fresh_op;
    if (!same_op && source->is_tail && event->id != EVENT_PROCESS &&
        !g_hash_table_contains(reader->owners, GSIZE_TO_POINTER(event->origin.op)))
        return true;
    if (!same_op && is_repeated(reader, event->origin.op)) {
        source->repeated_events++;
    } else {
        if (reader->census && !census_count(reader->census, event->id, error))
            return false;
        source->fresh_op = event->origin.op;
        source->fresh_events++;
        reader->handle(reader->context, event, unix_ns);
    }
    return true;
}

void reader_end_source(struct reader *reader)
{
    const struct source_tally *source = &reader->source;
    if (source->fresh_events || !source->repeated_events) {
        reader->losses.events += source->losses.events;
        reader->losses.gaps += source->losses.gaps;
    }
    reader->source = (struct source_tally){.number = source->number + 1};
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
