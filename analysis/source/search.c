#include "analysis/source/search.h"

#include <errno.h>
#include <sys/stat.h>

#include "analysis/source/ctf/chunk.h"
#include "analysis/source/ctf/metadata.h"
#include "analysis/source/files.h"
#include "common/clock.h"
#include "common/units.h"
#include "tracepoints/spool_format.h"

/* Far more than the metadata of a kernel trace with every event. */
#define METADATA_BYTES_MAX (64 * MIB)

/* The preload's names for spool files, and logrotate's: NAME.spool.1, NAME.spool-20300101. */
#define SPOOL_NAME "\\" SPOOL_SUFFIX "([.-][0-9-]+)?"
#define COMPRESSED "\\.(gz|bz2|xz|zst)"
#define ARCHIVE_NAME "(" COMPRESSED "|\\.(tar|tgz|zip|7z))$"

/* Names that desktops, file servers and file systems add. They are unreadable, or mimic ours. */
#define DESKTOP_NAME                                                                               \
    "^(\\._.*|__MACOSX|\\.AppleDouble|@eaDir|\\.Trash(es|-[0-9]+)?|\\$RECYCLE\\.BIN|lost\\+found)" \
    "$"

struct search {
    struct sources *sources;
    GPtrArray *warnings;
    GHashTable *visited; /* "device:inode", because links may form loops */
    GHashTable *traces;  /* by UUID */
    GRegex *spool_name, *compressed_spool_name, *archive_name, *desktop_name;
    bool wants_traces;
    bool missed_folder;
};

static int64_t modified_ns(const struct stat *status)
{
    return CLAMP(status->st_mtim.tv_sec, 0, UINT32_MAX) * NS_PER_S + status->st_mtim.tv_nsec;
}

/* Takes `warning`. */
static void note_unread(struct search *search, int64_t until_ns, char *warning)
{
    struct sources *sources = search->sources;
    add_warning(search->warnings, "%s", warning);
    if (!sources->unread || until_ns > sources->unread_until_ns) {
        g_free(sources->unread);
        sources->unread = g_steal_pointer(&warning);
        sources->unread_until_ns = until_ns;
    }
    g_free(warning);
}

/* After a call has failed on `path`. A link to nowhere, or what was just removed, hides nothing. */
static void note_missed(struct search *search, const char *path)
{
    if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP)
        return;
    note_unread(search, INT64_MAX, g_strdup_printf("cannot read %s: %s", path, g_strerror(errno)));
    search->missed_folder = true;
}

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

static void add_chunk(struct search *search, struct ctf_chunk *chunk)
{
    g_autoptr(GBytes) uuid = g_bytes_new(chunk->uuid, sizeof chunk->uuid);
    GPtrArray *trace = g_hash_table_lookup(search->traces, uuid);
    if (!trace) {
        trace = g_ptr_array_new_with_free_func((GDestroyNotify)ctf_chunk_free);
        g_ptr_array_add(search->sources->traces, trace);
        g_hash_table_insert(search->traces, g_bytes_ref(uuid), trace);
    }
    g_ptr_array_add(trace, chunk);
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
        add_chunk(search, chunk);
        return true;
    }
    if (kind == METADATA_OURS && ctf_chunk_report_cuts(chunk, NULL))
        note_unread(
            search, INT64_MAX,
            g_strdup_printf("the streams in %s are truncated or damaged before their first event",
                            folder));
    ctf_chunk_free(chunk);

    if (kind == METADATA_DAMAGED || (kind == METADATA_NOT_CTF && has_packets))
        return fail(error, "%s is truncated or damaged: copy the trace again, or record anew",
                    path);
    if (has_packets)
        note_unread(search, INT64_MAX,
                    g_strdup_printf(
                        "%s is empty: if its session is still running, run `lttng rotate`", path));
    search->sources->empty_traces += kind != METADATA_NOT_CTF;
    return true;
}

static bool visit(struct search *search, const char *path, const struct stat *status,
                  GError **error);

static bool is_named(const GRegex *pattern, const char *path)
{
    return g_regex_match(pattern, basename(path), 0, NULL);
}

static bool visit_folder(struct search *search, const char *folder, GError **error)
{
    g_autoptr(GPtrArray) paths = list_folder(folder);
    if (!paths)
        note_missed(search, folder);

    for (unsigned i = 0; paths && i < paths->len; i++) {
        const char *path = paths->pdata[i];
        struct stat status;
        if (is_named(search->desktop_name, path))
            continue;
        if (stat(path, &status) != 0)
            note_missed(search, path);
        else if (!visit(search, path, &status, error))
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

    if (search->wants_traces && g_str_equal(basename(path), CTF_METADATA_NAME))
        return visit_metadata(search, path, status->st_size, error);
    if (is_named(search->spool_name, path) && is_first_visit(search, status)) {
        struct spool_file spool = {g_strdup(path), status->st_size, status->st_dev, status->st_ino,
                                   modified_ns(status)};
        g_array_append_val(search->sources->spools, spool);
    } else if (is_named(search->compressed_spool_name, path)) {
        note_unread(search, modified_ns(status),
                    g_strdup_printf("%s is compressed and was not read: unpack it", path));
    } else if (!search->sources->archive && is_named(search->archive_name, path)) {
        search->sources->archive = g_strdup(path);
    }
    return true;
}

static int largest_spool_first(const void *a, const void *b)
{
    const struct spool_file *left = a, *right = b;
    return ORDER(right->bytes, left->bytes);
}

static int largest_trace_first(const void *a, const void *b)
{
    return ORDER(ctf_chunks_bytes(*(GPtrArray *const *)b),
                 ctf_chunks_bytes(*(GPtrArray *const *)a));
}

static void spool_file_clear(void *item)
{
    g_free(((struct spool_file *)item)->path);
}

static void sources_init(struct sources *sources)
{
    sources->spools = g_array_new(FALSE, FALSE, sizeof(struct spool_file));
    g_array_set_clear_func(sources->spools, spool_file_clear);
    sources->traces = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
}

static bool search_from(struct search *search, const char *folder, const struct stat *status,
                        GError **error)
{
    g_autoptr(GRegex) spool = g_regex_new(SPOOL_NAME "$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) compressed = g_regex_new(SPOOL_NAME COMPRESSED "$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) archive = g_regex_new(ARCHIVE_NAME, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GRegex) desktop = g_regex_new(DESKTOP_NAME, G_REGEX_RAW, 0, NULL);
    g_autoptr(GHashTable) visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    search->spool_name = spool;
    search->compressed_spool_name = compressed;
    search->archive_name = archive;
    search->desktop_name = desktop;
    search->visited = visited;
    return visit(search, folder, status, error);
}

GArray *spools_find(const char *folder, GPtrArray *warnings, bool *is_whole)
{
    struct sources sources = {0};
    sources_init(&sources);
    struct search search = {.sources = &sources, .warnings = warnings};
    struct stat status;
    *is_whole = stat(folder, &status) == 0;
    if (*is_whole)
        *is_whole = search_from(&search, folder, &status, NULL) && !search.missed_folder;
    else
        add_warning(warnings, "cannot read %s: %s", folder, g_strerror(errno));
    GArray *spools = g_steal_pointer(&sources.spools);
    sources_clear(&sources);
    return spools;
}

bool sources_find(const char *folder, struct sources *sources, GPtrArray *warnings, GError **error)
{
    sources_init(sources);
    struct stat status;
    if (stat(folder, &status) != 0)
        return fail(error, "cannot read %s: %s; name a folder that holds a trace", folder,
                    g_strerror(errno));

    g_autoptr(GHashTable) traces =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    struct search search = {
        .sources = sources, .warnings = warnings, .traces = traces, .wants_traces = true};
    if (!search_from(&search, folder, &status, error))
        return false;
    g_array_sort(sources->spools, largest_spool_first);
    g_ptr_array_sort(sources->traces, largest_trace_first);
    return true;
}

void sources_clear(struct sources *sources)
{
    g_clear_pointer(&sources->archive, g_free);
    g_clear_pointer(&sources->unread, g_free);
    g_clear_pointer(&sources->spools, g_array_unref);
    g_clear_pointer(&sources->traces, g_ptr_array_unref);
}
