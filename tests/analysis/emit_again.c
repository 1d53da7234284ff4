/*
 * Sends a folder's events through the sink, so that LTTng itself writes traces of known content.
 *
 *   emit_again PRIVATE_DIR FOLDER
 */
#include <stdio.h>

#include "analysis/source/folder.h"
#include "tracepoints/sink.h"

static void emit(G_GNUC_UNUSED void *context, const struct event *event,
                 G_GNUC_UNUSED int64_t unix_ns)
{
    sink_emit(event);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return STATUS_USAGE;
    sink_configure(argv[1]);
    struct event_origin origin;
    if (!sink_open("", &origin))
        return STATUS_FAILED;

    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    if (!read_folder(argv[2], &(struct reader){.handle = emit, .warnings = warnings}, &error))
        fprintf(stderr, "%s\n", error->message);
    sink_close();
    return error ? STATUS_FAILED : STATUS_DONE;
}
