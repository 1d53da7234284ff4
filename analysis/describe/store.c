/* What every view says of the store's files. Text from the trace is not escaped. */
#include "analysis/describe/describe.h"

const char *describe_store_place(const struct event_store *store)
{
    switch (store->access) {
    case STORE_MAPPED:
        return "on tmpfs";
    case STORE_UNMAPPED:
        return "on tmpfs, without a mapping";
    case STORE_DIRECT:
        return "on a disk, with direct I/O";
    case STORE_BUFFERED:
        return "on a disk, through the page cache";
    case STORE_ARRIVING:
        return "still arriving from a registry";
    default:
        return "in its folder";
    }
}

struct short_text describe_store_problem(const struct event_store *store)
{
    static const char *const clauses[] = {
        [STORE_FINE] = "the cause is not known",
        [STORE_CANNOT_CREATE] = "the file could not be created",
        [STORE_NO_ROOM] = "there was no room for the file",
        [STORE_WRITE_FAILED] = "a write failed",
        [STORE_NO_MEMORY] = "the store could not get memory for its own work",
        [STORE_MISSING] = "the file is missing",
        [STORE_UNREADABLE] = "the file cannot be read",
        [STORE_SHORT] = "the file is cut short",
        [STORE_OTHER_CHECKPOINT] = "the file is of another checkpoint",
        [STORE_DAMAGED_INDEX] = "the file's index is damaged",
        [STORE_DAMAGED_DATA] = "a chunk failed its hash",
        [STORE_UNREADABLE_DATA] = "a chunk could not be read",
        [STORE_LOST] = "neither the file nor memory took all of the bytes",
        [STORE_PINNED_LOST] = "the GPU's view of the driver's pinned buffer could not be put back",
        [STORE_PULL_STOPPED] = "its pull from a registry stopped short",
    };
    const char *clause = clauses[store->problem < G_N_ELEMENTS(clauses) ? store->problem : 0];
    return store->error ? format_text("%s (%s)", clause, g_strerror(store->error))
                        : format_text("%s", clause);
}

char *describe_store_file(const struct operation *operation, const struct event_store *file)
{
    GString *line = g_string_new(file->path);
    if (file->access != STORE_NOT_OPENED)
        g_string_append_printf(line, "; %s", describe_store_place(file));
    if (file->problem != STORE_FINE)
        g_string_append_printf(line, "; %s", describe_store_problem(file).text);
    if (file->reused)
        g_string_append_printf(line, "; reused");
    const struct {
        uint64_t bytes;
        const char *fate;
    } amounts[] = {
        {file->written_bytes, "written"},  {file->read_bytes, "read"},
        {file->zero_bytes, "of zeros"},    {file->unsent_bytes, "kept off the link"},
        {file->memory_bytes, "in memory"}, {file->huge_bytes, "in huge pages"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++)
        if (amounts[i].bytes)
            g_string_append_printf(line, "; %s %s", format_bytes(amounts[i].bytes).text,
                                   amounts[i].fate);
    g_string_append_printf(line, "; %s to open, %s to close",
                           format_duration(whole(file->open_ns)).text,
                           format_duration(whole(file->close_ns)).text);
    int64_t disk_wait_ns = store_disk_wait_ns(operation, file);
    if (disk_wait_ns)
        g_string_append_printf(line, "; waited %s for the disk%s",
                               format_duration(disk_wait_ns).text,
                               disk_wait_ns > whole(file->wait_ns) ? ", closing included" : "");
    else if (file->wait_ns)
        g_string_append_printf(line, "; waited %s for pages",
                               format_duration(whole(file->wait_ns)).text);
    return g_string_free(line, false);
}
