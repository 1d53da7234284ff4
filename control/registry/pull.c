/* A pull: take the blocks that this host has, and fetch the frames that hold the others. */
#include "control/registry/artifact.h"
#include "control/registry/client.h"
#include "control/registry/crew.h"
#include "control/registry/source.h"
#include "control/registry/target.h"
#include "tracepoints/stage_names.h"

/* Object storage gives each connection less than 100 MB/s. */
#define CONNECTIONS 24

struct pull {
    const struct transfer_request *request;
    struct cipher cipher;
    struct catalog *catalog;
    struct target *target;
    GHashTable *by_hash; /* from the store's hash of each block that is needed, to its record */
    GArray *wanted;      /* struct wanted_blob */
};

struct wanted_blob {
    struct blob_span span;
    uint32_t first_need;
};

static guint hash_hash(const void *hash)
{
    return (guint)((const struct store_hash *)hash)->low;
}

static gboolean is_same_hash(const void *one, const void *other)
{
    return store_hash_equal(*(const struct store_hash *)one, *(const struct store_hash *)other);
}

/* A neighbour's block that cannot be read, or is not what its index says, is fetched. */
static bool reuse_block(struct block_reader *reader, const struct source_file *file,
                        uint32_t position, void *data, GError **error)
{
    const struct pull *pull = data;
    char bytes[STORE_BLOCK];
    if (!file->index && !block_read(reader, file, position, bytes, NULL))
        return true;
    struct store_hash hash =
        file->index ? file->index[position] : store_hash_of(bytes, STORE_BLOCK);
    const struct catalog_block *block = g_hash_table_lookup(pull->by_hash, &hash);
    uint32_t number = block ? block - BLOCK_AT(pull->catalog, 0) : 0;
    if (!block || !target_needs(pull->target, number) ||
        (file->index && !block_read(reader, file, position, bytes, NULL)) ||
        !block_is(block, bytes))
        return true;
    return target_put(pull->target, number, 1, (struct blocks){.bytes = bytes}, error);
}

static void reuse_neighbours(struct pull *pull)
{
    char **neighbours = pull->request->neighbours;
    if (!neighbours || !*neighbours)
        return;
    g_autoptr(GHashTable) by_hash = pull->by_hash = g_hash_table_new(hash_hash, is_same_hash);
    for (guint i = 0; i < pull->catalog->blocks->len; i++)
        if (target_needs(pull->target, i))
            g_hash_table_insert(by_hash, &BLOCK_AT(pull->catalog, i)->hash,
                                BLOCK_AT(pull->catalog, i));
    for (; *neighbours && target_missing_bytes(pull->target); neighbours++) {
        g_autoptr(Source) source = source_open(*neighbours, NULL);
        if (source)
            source_visit(source, reuse_block, pull);
    }
}

static uint32_t first_need_among(const struct pull *pull, uint32_t first, uint32_t count)
{
    uint32_t least = UINT32_MAX;
    for (uint32_t block = first; block < first + count; block++)
        least = MIN(least, target_first_need(pull->target, block));
    return least;
}

/* A frame of a blob, and where it lies. */
struct cursor {
    const struct catalog_frame *frame;
    uint32_t block;
    uint64_t offset;
};

static void advance(struct cursor *cursor)
{
    cursor->block += cursor->frame->blocks;
    cursor->offset += cursor->frame->size;
    cursor->frame++;
}

static bool is_needed(const struct pull *pull, struct cursor cursor)
{
    return first_need_among(pull, cursor.block, cursor.frame->blocks) != UINT32_MAX;
}

struct download {
    const struct pull *pull;
    struct digest_text digest;
    struct codec *codec;
    struct cursor at; /* the frame that is coming in */
    GString *frame;   /* as much of it as has come */
};

static bool take_frame(struct download *download, GError **error)
{
    const struct pull *pull = download->pull;
    struct cursor at = download->at;
    struct blocks blocks =
        frame_unpack_blocks(download->codec, BLOCK_AT(pull->catalog, at.block), at.frame->blocks,
                            download->frame->str, at.frame->size);
    if (blocks.bytes)
        return target_put(pull->target, at.block, at.frame->blocks, blocks, error);
    g_autofree char *address = registry_address(pull->request->registry, pull->request->reference);
    return distrust(error, "%s has been changed: its blob %s fails its check" PUSH_AFRESH, address,
                    download->digest.text);
}

static bool take_bytes(const char *bytes, size_t size, void *data, GError **error)
{
    struct download *download = data;
    for (size_t part; size; bytes += part, size -= part) {
        part = at_most(size, download->at.frame->size - download->frame->len);
        if (g_string_append_len(download->frame, bytes, (gssize)part)->len <
            download->at.frame->size)
            break;
        if (is_needed(download->pull, download->at) && !take_frame(download, error))
            return false;
        advance(&download->at);
        g_string_truncate(download->frame, 0);
    }
    return true;
}

/* Of the frames in a row that are needed; or of all, if each request would get the whole blob. */
static uint64_t end_of_range(const struct pull *pull, struct cursor at, uint64_t blob_size)
{
    uint64_t end = at.offset;
    for (; at.offset < blob_size && (at.offset == end || http_ignores_ranges()); advance(&at))
        if (is_needed(pull, at))
            end = at.offset + at.frame->size;
    return end;
}

static bool fetch_blob(size_t number, void *data, GError **error)
{
    const struct pull *pull = data;
    struct blob_span span = g_array_index(pull->wanted, struct wanted_blob, number).span;
    g_autoptr(Codec) codec = codec_new(&pull->cipher);
    g_autoptr(GString) frame = g_string_sized_new(LARGEST_FRAME);
    struct cursor first = {FRAME_AT(pull->catalog, span.first_frame), span.first_block, 0};
    struct download download = {pull, digest_text(span.blob->digest), codec, first, frame};
    while (download.at.offset < span.size) {
        if (!is_needed(pull, download.at))
            advance(&download.at);
        else if (!client_get_range(download.digest.text, download.at.offset,
                                   end_of_range(pull, download.at, span.size), take_bytes,
                                   &download, error))
            return false;
    }
    return true;
}

static int needed_first(const void *a, const void *b)
{
    return ORDER(((const struct wanted_blob *)a)->first_need,
                 ((const struct wanted_blob *)b)->first_need);
}

static void fetch_blobs(struct pull *pull)
{
    g_autoptr(GArray) spans = catalog_spans(pull->catalog);
    g_autoptr(GArray) wanted = pull->wanted = g_array_new(FALSE, FALSE, sizeof(struct wanted_blob));
    for (guint i = 0; i < spans->len; i++) {
        struct blob_span span = g_array_index(spans, struct blob_span, i);
        struct wanted_blob blob = {span, first_need_among(pull, span.first_block, span.blocks)};
        if (blob.first_need != UINT32_MAX)
            g_array_append_val(wanted, blob);
    }
    g_array_sort(wanted, needed_first);
    crew_run_timed(wanted->len, CONNECTIONS, fetch_blob, pull);
}

/* The first stage begins a transition, and a snapshot that may well be absent is worth none. */
static bool find_artifact(const struct transfer_request *request, struct artifact *artifact,
                          GError **error)
{
    if (!request->is_optional)
        crew_stage(STAGE_CATALOG, 0);
    client_begin(request->registry, false, request->timeout_ns);
    bool is_found = artifact_get(artifact, request->registry, request->reference, error);
    if (is_found && request->is_optional)
        crew_stage(STAGE_CATALOG, 0);
    return is_found;
}

/* Returns only after a failure. */
static void pull_all(struct pull *pull, GError **error)
{
    const struct transfer_request *request = pull->request;
    struct artifact artifact;
    crew_watch_network(true);
    if (!find_artifact(request, &artifact, error) ||
        !(pull->catalog =
              artifact_get_catalog(&artifact, request->registry, request->reference, error)))
        return;
    crew_watch_network(false);
    if (!(pull->target = target_open(request->folder, pull->catalog, artifact.digest.text, error)))
        return;
    uint64_t data_bytes = target_data_bytes(pull->target);
    crew_stage(STAGE_REUSE, data_bytes);
    target_resume(pull->target);
    reuse_neighbours(pull);
    uint64_t missing_bytes = target_missing_bytes(pull->target);
    crew_stage(STAGE_FETCH, missing_bytes);
    crew_watch_network(true);
    fetch_blobs(pull);
    crew_succeed(artifact.digest.text, data_bytes, data_bytes - missing_bytes);
}

void ckscope_pull(const struct transfer *transfer)
{
    struct pull pull = {&transfer->request, .cipher = cipher_of(transfer->request.registry->key)};
    GError *failure = NULL;
    crew_begin(transfer);
    pull_all(&pull, &failure);
    crew_fail(failure);
}
