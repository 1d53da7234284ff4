#include "analysis/source/folder.h"

#include <errno.h>
#include <unistd.h>

#include "analysis/source/ctf/trace.h"
#include "analysis/source/files.h"
#include "analysis/source/spool.h"

#define NOT_PRELOADED                                                                              \
    "nothing was checkpointed under the preload; `ckscope doctor --pid PID` shows whether a "      \
    "launcher has replaced LD_PRELOAD"

static GArray *find_offsets(const GArray *spools, const struct tails *tails)
{
    GArray *offsets = g_array_sized_new(FALSE, FALSE, sizeof(uint64_t), spools->len);
    for (unsigned i = 0; i < spools->len; i++)
        g_array_append_vals(offsets, &(uint64_t){tails ? tails_offset(tails, i) : 0}, 1);
    return offsets;
}

/* The reader would refuse too, but only once it has taken the time and the memory. */
static bool count_ahead(const GArray *spools, const uint64_t *offsets, struct census census,
                        GError **error)
{
    const struct spool_file *files = (const void *)spools->data;
    uint64_t bytes = 0;
    for (unsigned i = 0; i < spools->len; i++)
        bytes += files[i].bytes - MIN(offsets[i], files[i].bytes);
    for (unsigned i = 0; census_is_needed(bytes) && i < spools->len; i++)
        if (offsets[i] != TAIL_UNREAD &&
            !census_count_file(&census, files[i].path, offsets[i], error))
            return false;
    return true;
}

/* `watch --keep` and logrotate delete old files at any moment. */
static bool read_spool(const char *path, uint64_t offset, GHashTable *clocks, struct reader *reader,
                       GError **error)
{
    g_autoptr(FILE) file = fopen_regular(path, error);
    if (!file && access(path, F_OK) != 0 && errno == ENOENT) {
        g_clear_error(error);
        add_warning(reader->warnings, "%s was removed before it could be read", path);
        return true;
    }
    return file && spool_read(file, path, offset, clocks, reader, error);
}

static bool read_spools(const GArray *spools, const struct tails *tails, struct reader *reader,
                        GError **error)
{
    g_autoptr(GArray) found = find_offsets(spools, tails);
    const uint64_t *offsets = (const void *)found->data;
    if (reader->census && !count_ahead(spools, offsets, *reader->census, error))
        return false;
    g_autoptr(GHashTable) clocks = spool_clocks_new();
    for (unsigned i = 0; i < spools->len; i++) {
        const char *path = g_array_index(spools, struct spool_file, i).path;
        if (offsets[i] != TAIL_UNREAD && !read_spool(path, offsets[i], clocks, reader, error))
            return false;
        reader_end_source(reader);
    }
    return true;
}

static bool read_traces(const GPtrArray *traces, struct reader *reader, GError **error)
{
    for (unsigned i = 0; i < traces->len; i++) {
        if (!ctf_read(traces->pdata[i], reader, error))
            return false;
        reader_end_source(reader);
    }
    return true;
}

static bool explain_no_events(const char *folder, const struct sources *sources,
                              const GPtrArray *warnings, GError **error)
{
    if (warnings->len)
        return fail(error, "no events could be read: %s", (const char *)warnings->pdata[0]);
    if (sources->traces->len || sources->empty_traces)
        return fail(error,
                    "the trace in %s has no ckscope events: if its session is still running, run "
                    "`lttng rotate`; otherwise " NOT_PRELOADED,
                    folder);
    if (sources->spools->len)
        return fail(error, "the spool in %s is empty: " NOT_PRELOADED, folder);
    if (sources->foreign_traces)
        return fail(error,
                    "the trace in %s has no ckscope events: record with `ckscope record`, or with "
                    "the preload and `lttng enable-event -u '" EVENT_PROVIDER ":*'`",
                    folder);
    if (g_strcmp0(sources->archive, folder) == 0)
        return fail(error, "%s is an archive: unpack it, and name the folder", folder);
    if (sources->archive)
        return fail(error, "no trace in %s, but the archive %s: unpack it first", folder,
                    sources->archive);
    return fail(error,
                "no trace in %s: name the folder of `ckscope record`, an LTTng session or a "
                "spool; if it is one, " NOT_PRELOADED,
                folder);
}

bool read_sources(const char *folder, const struct sources *sources, const struct tails *tails,
                  struct reader *reader, GError **error)
{
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
    reader->owners = owners;

    /* Spools come first: one may have grown since it was exported. */
    bool done = read_spools(sources->spools, tails, reader, error) &&
                read_traces(sources->traces, reader, error) &&
                (g_hash_table_size(owners) > 0 ||
                 explain_no_events(folder, sources, reader->warnings, error));
    reader->owners = NULL;
    return done;
}

bool read_folder(const char *folder, struct reader *reader, GError **error)
{
    struct sources sources = {0};
    bool done = sources_find(folder, &sources, reader->warnings, error) &&
                read_sources(folder, &sources, NULL, reader, error);
    sources_clear(&sources);
    return done;
}
