#include "analysis/source/folder.h"

#include "analysis/source/ctf/trace.h"
#include "analysis/source/files.h"
#include "analysis/source/search.h"
#include "analysis/source/spool.h"

static bool read_spools(const GArray *spools, struct reading *reading, GError **error)
{
    g_autoptr(GArray) clocks = spool_clocks_new();
    for (unsigned i = 0; i < spools->len; i++) {
        const char *path = g_array_index(spools, struct spool_file, i).path;
        g_autoptr(FILE) file = fopen_regular(path, error);
        if (!file || !spool_read(file, path, clocks, reading, error))
            return false;
        reading_end_source(reading);
    }
    return true;
}

static bool read_traces(const GPtrArray *traces, struct reading *reading, GError **error)
{
    for (unsigned i = 0; i < traces->len; i++) {
        if (!ctf_read(traces->pdata[i], reading, error))
            return false;
        reading_end_source(reading);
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
                    "`lttng rotate`; otherwise nothing was checkpointed under the preload",
                    folder);
    if (sources->spools->len)
        return fail(error, "the spool in %s is empty: nothing was checkpointed under the preload",
                    folder);
    if (sources->foreign_traces)
        return fail(error,
                    "the trace in %s has no ckscope events: record with `ckscope record`, or with "
                    "the preload and `lttng enable-event -u '" EVENT_PROVIDER ":*'`",
                    folder);
    return fail(error,
                "no trace in %s: name the folder of `ckscope record`, an LTTng session or a "
                "spool; it stays empty until something is checkpointed under the preload",
                folder);
}

bool read_folder(const char *folder, struct reading *reading, GError **error)
{
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
    reading->owners = owners;

    /* Spools come first: one may have grown since it was exported. */
    struct sources sources = {0};
    bool done = sources_find(folder, &sources, reading->warnings, error) &&
                read_spools(sources.spools, reading, error) &&
                read_traces(sources.traces, reading, error) &&
                (g_hash_table_size(owners) > 0 ||
                 explain_no_events(folder, &sources, reading->warnings, error));
    sources_clear(&sources);
    reading->owners = NULL;
    return done;
}
