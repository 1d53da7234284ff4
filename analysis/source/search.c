#include "analysis/source/search.h"

#include <errno.h>
#include <sys/stat.h>

#include "analysis/source/ctf/chunk.h"
#include "analysis/source/ctf/metadata.h"
#include "analysis/source/files.h"
#include "common/units.h"
#include "tracepoints/spool_format.h"

/* Far more than the metadata of a kernel trace with every event. */
#define METADATA_BYTES_MAX (64 * MIB)

struct search {
    struct sources *sources;
    GPtrArray *warnings;
    GHashTable *visited; /* "device:inode", because links may form loops */
};

static bool classify_metadata(const char *path, uint64_t size, enum metadata_kind *kind,
                              GError **error)
{
    g_autoptr(FILE) file = fopen_regular(path, error);
    if (!file)
        return false;
    size = MIN(size, METADATA_BYTES_MAX);
    g_autofree char *bytes = g_malloc(size + 1);
    *kind = ctf_metadata_classify(bytes, fread(bytes, 1, size, file));
    return true;
}

static void add_chunk(GPtrArray *traces, struct ctf_chunk *chunk)
{
    for (unsigned i = 0; i < traces->len; i++) {
        GPtrArray *trace = traces->pdata[i];
        const struct ctf_chunk *first = trace->pdata[0];
        if (memcmp(first->uuid, chunk->uuid, sizeof chunk->uuid) == 0) {
            g_ptr_array_add(trace, chunk);
            return;
        }
    }
    GPtrArray *trace = g_ptr_array_new_with_free_func((GDestroyNotify)ctf_chunk_free);
    g_ptr_array_add(trace, chunk);
    g_ptr_array_add(traces, trace);
}

static bool visit_metadata(struct search *search, const char *path, uint64_t size, GError **error)
{
    enum metadata_kind kind;
    if (!classify_metadata(path, size, &kind, error))
        return false;
    if (kind == METADATA_FOREIGN) {
        search->sources->foreign_traces++;
        return true;
    }

    g_autofree char *folder = g_path_get_dirname(path);
    struct ctf_chunk *chunk = ctf_chunk_scan(folder, error);
    if (!chunk)
        return false;
    bool has_packets = chunk->bytes > 0;
    if (kind == METADATA_OURS && has_packets) {
        add_chunk(search->sources->traces, chunk);
        return true;
    }
    if (kind == METADATA_OURS)
        ctf_chunk_report_cuts(chunk, search->warnings);
    ctf_chunk_free(chunk);

    if (kind == METADATA_DAMAGED || (kind == METADATA_NOT_CTF && has_packets))
        return fail(error, "%s is truncated or damaged: copy the trace again, or record anew",
                    path);
    if (has_packets)
        add_warning(search->warnings,
                    "%s is empty: if its session is still running, run `lttng rotate`", path);
    search->sources->empty_traces += kind != METADATA_NOT_CTF;
    return true;
}

static bool visit(struct search *search, const char *path, const struct stat *status,
                  GError **error);

static bool visit_folder(struct search *search, const char *folder, GError **error)
{
    g_autoptr(GError) unreadable = NULL;
    g_autoptr(GPtrArray) paths = list_folder(folder, &unreadable);
    if (!paths) {
        add_warning(search->warnings, "%s", unreadable->message);
        return true;
    }

    for (unsigned i = 0; i < paths->len; i++) {
        struct stat status;
        if (stat(paths->pdata[i], &status) == 0 && !visit(search, paths->pdata[i], &status, error))
            return false;
    }
    return true;
}

static bool is_first_visit(struct search *search, const struct stat *status)
{
    return g_hash_table_add(search->visited, g_strdup_printf("%jx:%jx", (uintmax_t)status->st_dev,
                                                             (uintmax_t)status->st_ino));
}

static bool visit(struct search *search, const char *path, const struct stat *status,
                  GError **error)
{
    if (S_ISDIR(status->st_mode))
        return !is_first_visit(search, status) || visit_folder(search, path, error);
    if (!S_ISREG(status->st_mode))
        return true;

    g_autofree char *name = g_path_get_basename(path);
    if (g_str_equal(name, CTF_METADATA_NAME))
        return visit_metadata(search, path, status->st_size, error);
    if (g_str_has_suffix(name, SPOOL_SUFFIX) && is_first_visit(search, status)) {
        struct spool_file spool = {g_strdup(path), status->st_size};
        g_array_append_val(search->sources->spools, spool);
    }
    return true;
}

static int larger_first(uint64_t left, uint64_t right)
{
    return (left < right) - (left > right);
}

static int compare_spools(const void *a, const void *b)
{
    const struct spool_file *left = a, *right = b;
    return larger_first(left->bytes, right->bytes);
}

static int compare_traces(const void *a, const void *b)
{
    return larger_first(ctf_chunks_bytes(*(GPtrArray *const *)a),
                        ctf_chunks_bytes(*(GPtrArray *const *)b));
}

static void spool_file_clear(void *item)
{
    g_free(((struct spool_file *)item)->path);
}

bool sources_find(const char *folder, struct sources *sources, GPtrArray *warnings, GError **error)
{
    sources->spools = g_array_new(FALSE, FALSE, sizeof(struct spool_file));
    g_array_set_clear_func(sources->spools, spool_file_clear);
    sources->traces = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

    struct stat status;
    if (stat(folder, &status) != 0)
        return fail(error, "cannot read %s: %s; name a folder that holds a trace", folder,
                    g_strerror(errno));

    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct search search = {sources, warnings, visited};
    if (!visit(&search, folder, &status, error))
        return false;
    g_array_sort(sources->spools, compare_spools);
    g_ptr_array_sort(sources->traces, compare_traces);
    return true;
}

void sources_clear(struct sources *sources)
{
    g_clear_pointer(&sources->spools, g_array_unref);
    g_clear_pointer(&sources->traces, g_ptr_array_unref);
}
