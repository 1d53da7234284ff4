/* A push: hash the blocks, take over the blobs of a base that have some, and send the rest. */
#include <string.h>

#include "control/files/content.h"
#include "control/registry/artifact.h"
#include "control/registry/client.h"
#include "control/registry/crew.h"
#include "control/registry/source.h"
#include "tracepoints/stage_names.h"

#define UPLOADS 8 /* at once; each holds its blob in memory */
#define LOOKUPS 16
#define MOST_TAGS_COMPARED 100
#define LEAST_SHARE_OF_FRAME 4 /* a quarter */
#define BLOB_BLOCKS (BLOB_FRAMES * FRAME_BLOCKS)

/* Where a block that must be sent lies. */
struct origin {
    const struct source_file *file;
    uint32_t position;
};

struct push {
    const struct transfer_request *request;
    struct cipher cipher;
    struct source *source;
    struct catalog_block *at_place; /* zeros where the block is */
    GHashTable *numbers;            /* from each different one of those to its place's value */
    struct artifact artifact;
    struct catalog *catalog;

    /* What follows the base's records in the catalog. */
    uint32_t first_new_blob, first_new_frame, first_new_block;
    GArray *origins; /* struct origin, for each new block */
    uint64_t data_bytes;
    _Atomic uint64_t reused_bytes;
};

static bool refuse_damage(const struct source_file *file, GError **error)
{
    return fail(error, "%s is damaged: a block fails its hash", file->path);
}

static bool hash_block(struct block_reader *reader, const struct source_file *file,
                       uint32_t position, void *data, GError **error)
{
    struct push *push = data;
    char bytes[STORE_BLOCK];
    if (!block_read(reader, file, position, bytes, error))
        return false;
    crew_count_done(STORE_BLOCK);
    if (!file->index && !*bytes && memcmp(bytes, bytes + 1, STORE_BLOCK - 1) == 0)
        return true;
    struct catalog_block *block = &push->at_place[file->first_place + position];
    *block = block_identify(bytes);
    return !file->index || store_hash_equal(block->hash, file->index[position]) ||
           refuse_damage(file, error);
}

static guint hash_record(const void *block)
{
    guint hash;
    memcpy(&hash, ((const struct catalog_block *)block)->digest.bytes, sizeof hash);
    return hash;
}

static gboolean is_same_record(const void *one, const void *other)
{
    return memcmp(one, other, sizeof(struct catalog_block)) == 0;
}

static void hash_blocks(struct push *push)
{
    crew_stage(STAGE_HASH, push->source->data_bytes);
    push->at_place = g_new0(struct catalog_block, push->source->places);
    push->numbers = g_hash_table_new(hash_record, is_same_record);
    source_visit(push->source, hash_block, push);
    for (uint32_t place = 0; place < push->source->places; place++) {
        struct catalog_block *block = &push->at_place[place];
        if (!hash_is_set(block->hash))
            continue;
        g_hash_table_insert(push->numbers, block, NULL);
        sample_add(&push->artifact.sample, &block->digest);
        push->data_bytes += STORE_BLOCK;
    }
}

struct comparison {
    const struct push *push;
    char **tags;
    unsigned *likenesses;
};

/* What is no snapshot, or has another key, is not alike. */
static bool compare_tag(size_t number, void *data, GError **error G_GNUC_UNUSED)
{
    const struct comparison *comparison = data;
    const struct push *push = comparison->push;
    struct artifact other;
    if (artifact_get(&other, push->request->registry, comparison->tags[number], NULL))
        comparison->likenesses[number] = sample_likeness(&push->artifact.sample, &other.sample);
    return true;
}

/* The tag that is being pushed wins a tie, so that a repeated push makes the same artifact. */
static char *find_most_alike(const struct push *push)
{
    g_auto(GStrv) listed = client_list_tags(MOST_TAGS_COMPARED);
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_strv_builder_add(all, push->request->reference);
    g_strv_builder_addv(all, (const char **)listed);
    g_auto(GStrv) tags = g_strv_builder_end(all);
    guint count = g_strv_length(tags), best = 0;
    g_autofree unsigned *likenesses = g_new0(unsigned, count);
    crew_run(count, LOOKUPS, compare_tag, &(struct comparison){push, tags, likenesses});
    for (guint i = 1; i < count; i++)
        if (likenesses[i] > likenesses[best])
            best = i;
    return likenesses[best] ? g_strdup(tags[best]) : NULL;
}

struct base {
    const struct push *push;
    struct catalog *catalog;
    GArray *spans;
    bool *is_there; /* for each blob that has a block of ours */
};

static bool is_unnumbered(const struct push *push, const struct catalog_block *block)
{
    void *number;
    return g_hash_table_lookup_extended(push->numbers, block, NULL, &number) && !number;
}

/* Every empty node would fetch the whole frame for the few blocks that one push had saved. */
static bool is_worth_using(const struct base *base, uint32_t frame, uint32_t first_block)
{
    uint32_t blocks = FRAME_AT(base->catalog, frame)->blocks, needed = 0;
    for (uint32_t i = 0; i < blocks; i++)
        needed += is_unnumbered(base->push, BLOCK_AT(base->catalog, first_block + i));
    return needed * LEAST_SHARE_OF_FRAME >= blocks;
}

static bool has_useful_frame(const struct base *base, const struct blob_span *span)
{
    for (uint32_t i = 0, block = span->first_block; i < span->blob->frames; i++) {
        if (is_worth_using(base, span->first_frame + i, block))
            return true;
        block += FRAME_AT(base->catalog, span->first_frame + i)->blocks;
    }
    return false;
}

/* A registry that has lost one of the base's blobs gets those blocks again. */
static bool look_for_blob(size_t number, void *data, GError **error)
{
    const struct base *base = data;
    const struct blob_span *span = &g_array_index(base->spans, struct blob_span, number);
    return !has_useful_frame(base, span) ||
           client_has_blob(digest_text(span->blob->digest).text, &base->is_there[number], error);
}

/* The table keeps the key that it has, which is one of `at_place`. */
static void append_block(struct push *push, const struct catalog_block *block, bool is_used)
{
    g_array_append_vals(push->catalog->blocks, block, 1);
    if (is_used && is_unnumbered(push, block))
        g_hash_table_insert(push->numbers, (void *)block,
                            GUINT_TO_POINTER(push->catalog->blocks->len));
}

static void take_over_blob(struct push *push, const struct base *base, const struct blob_span *span)
{
    g_array_append_vals(push->catalog->blobs, span->blob, 1);
    for (uint32_t i = 0, block = span->first_block; i < span->blob->frames; i++) {
        const struct catalog_frame *frame = FRAME_AT(base->catalog, span->first_frame + i);
        bool is_used = is_worth_using(base, span->first_frame + i, block);
        g_array_append_vals(push->catalog->frames, frame, 1);
        for (uint32_t end = block + frame->blocks; block < end; block++)
            append_block(push, BLOCK_AT(base->catalog, block), is_used);
    }
}

static void take_over_blobs(struct push *push, struct catalog *catalog)
{
    g_autoptr(GArray) spans = catalog_spans(catalog);
    g_autofree bool *is_there = g_new0(bool, spans->len);
    struct base base = {push, catalog, spans, is_there};
    crew_run(spans->len, LOOKUPS, look_for_blob, &base);
    for (guint i = 0; i < spans->len; i++) {
        const struct blob_span *span = &g_array_index(spans, struct blob_span, i);
        if (is_there[i] && has_useful_frame(&base, span))
            take_over_blob(push, &base, span);
    }
}

/* Only a base that the user has named must be usable. */
static bool use_base(struct push *push, GError **error)
{
    const struct transfer_request *request = push->request;
    crew_stage(STAGE_CATALOG, 0);
    g_autofree char *tag = g_strdup(request->base) ?: find_most_alike(push);
    GError **failure = request->base ? error : NULL;
    struct artifact base;
    g_autoptr(Catalog) catalog = tag && artifact_get(&base, request->registry, tag, failure)
                                     ? artifact_get_catalog(&base, request->registry, tag, failure)
                                     : NULL;
    if (catalog)
        take_over_blobs(push, catalog);
    return catalog || !request->base;
}

static void add_places(struct push *push, const struct source_file *file)
{
    for (struct origin origin = {file, 0}; origin.position < file->data.places; origin.position++) {
        const struct catalog_block *block = &push->at_place[file->first_place + origin.position];
        uint32_t place = 0;
        if (hash_is_set(block->hash)) {
            if (is_unnumbered(push, block)) {
                append_block(push, block, true);
                g_array_append_val(push->origins, origin);
            }
            place = GPOINTER_TO_UINT(g_hash_table_lookup(push->numbers, block));
        }
        push->reused_bytes += place && place <= push->first_new_block ? STORE_BLOCK : 0;
        g_array_append_val(push->catalog->places, place);
    }
}

/* The new blobs and frames get their records as they are made. */
static bool plan(struct push *push, GError **error)
{
    struct catalog *catalog = push->catalog;
    push->first_new_blob = catalog->blobs->len;
    push->first_new_frame = catalog->frames->len;
    push->first_new_block = catalog->blocks->len;
    push->origins = g_array_new(FALSE, FALSE, sizeof(struct origin));
    FOR_EACH (struct source_file, file, push->source->files) {
        g_array_append_val(catalog->files, file->record);
        add_places(push, file);
    }
    uint32_t frames = (push->origins->len + FRAME_BLOCKS - 1) / FRAME_BLOCKS;
    g_array_set_size(catalog->frames, push->first_new_frame + frames);
    g_array_set_size(catalog->blobs,
                     push->first_new_blob + (frames + BLOB_FRAMES - 1) / BLOB_FRAMES);
    return catalog_size(catalog) <= LARGEST_CATALOG ||
           fail(error, "the snapshot's catalog would be larger than the limit of %s",
                format_bytes(LARGEST_CATALOG).text);
}

/* `first` counts among the new blocks. */
static bool read_blocks(const struct push *push, uint32_t first, uint32_t count, char *content,
                        GError **error)
{
    g_auto(BlockReader) reader = {0};
    for (uint32_t i = first; i < first + count; i++, content += STORE_BLOCK) {
        struct origin origin = g_array_index(push->origins, struct origin, i);
        if (!block_read(&reader, origin.file, origin.position, content, error))
            return false;
        if (!store_hash_equal(store_hash_of(content, STORE_BLOCK),
                              BLOCK_AT(push->catalog, push->first_new_block + i)->hash))
            return refuse_damage(origin.file, error);
    }
    return true;
}

static bool pack_blob(const struct push *push, uint32_t first, uint32_t end, GString *blob,
                      GError **error)
{
    g_autoptr(Codec) codec = codec_new(&push->cipher);
    g_autoptr(GString) buffer = g_string_sized_new(FRAME_CONTENT);
    char *content = buffer->str;
    for (; first < end; first += FRAME_BLOCKS) {
        struct catalog_frame *frame =
            FRAME_AT(push->catalog, push->first_new_frame + first / FRAME_BLOCKS);
        frame->blocks = MIN(FRAME_BLOCKS, end - first);
        crew_enter_disk();
        bool is_read = read_blocks(push, first, frame->blocks, content, error);
        crew_leave_disk();
        if (!is_read)
            return false;
        frame->size =
            frame_pack_blocks(codec, BLOCK_AT(push->catalog, push->first_new_block + first),
                              frame->blocks, content, blob);
    }
    return true;
}

/* The registry may have the blob from a push that was interrupted. */
static bool send_blob(size_t number, void *data, GError **error)
{
    struct push *push = data;
    uint32_t first = number * BLOB_BLOCKS, count = MIN(BLOB_BLOCKS, push->origins->len - first);
    g_autoptr(GString) blob = g_string_sized_new(count * STORE_BLOCK + LARGEST_FRAME);
    if (!pack_blob(push, first, first + count, blob, error))
        return false;
    struct catalog_blob *record = BLOB_AT(push->catalog, push->first_new_blob + number);
    *record = (struct catalog_blob){digest_of(blob->str, blob->len),
                                    (count + FRAME_BLOCKS - 1) / FRAME_BLOCKS};
    struct digest_text digest = digest_text(record->digest);
    bool is_there;
    if (!client_has_blob(digest.text, &is_there, error) ||
        !(is_there || client_put_blob(digest.text, blob->str, blob->len, error)))
        return false;
    push->reused_bytes += is_there ? count * STORE_BLOCK : 0;
    crew_count_done(count * STORE_BLOCK);
    return true;
}

/* Returns only after a failure. */
static void push_all(struct push *push, GError **error)
{
    const struct transfer_request *request = push->request;
    client_begin(request->registry, true, request->timeout_ns);
    if (!(push->source = source_open(request->folder, error)) || !artifact_put_config(error))
        return;
    bool is_later = false;
    if (request->spares_newer &&
        !artifact_is_later(request->reference, request->created, &is_later, error))
        return;
    if (is_later)
        crew_succeed("", 0, 0);
    push->artifact.created = request->created;
    push->cipher.salt = request->is_afresh ? g_get_real_time() : 0;
    hash_blocks(push);
    if (!(request->is_afresh || use_base(push, error)) || !plan(push, error))
        return;
    crew_stage(STAGE_UPLOAD, push->origins->len * STORE_BLOCK);
    crew_run_timed(push->catalog->blobs->len - push->first_new_blob, UPLOADS, send_blob, push);
    crew_stage(STAGE_CATALOG, 0);
    if (artifact_put(&push->artifact, push->catalog, request->registry, request->reference, error))
        crew_succeed(push->artifact.digest.text, push->data_bytes, push->reused_bytes);
}

void ckscope_push(const struct transfer *transfer)
{
    struct push push = {&transfer->request, cipher_of(transfer->request.registry->key),
                        .catalog = catalog_new()};
    GError *failure = NULL;
    crew_begin(transfer);
    push_all(&push, &failure);
    crew_fail(failure);
}
