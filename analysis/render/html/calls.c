/* Every call of a lane, packed into about 8 bytes. */
#include "analysis/render/html/page.h"

/* The calls of one thread, as they are packed. */
struct track {
    int32_t tid;
    unsigned count;
    uint64_t end_ns; /* of the last call; unsigned, so that a damaged time can only wrap */
    GByteArray *packed;
    GHashTable *shape_indexes; /* from a copy of each shape's first call */
    json_t *shapes;
};

static guint shape_hash(const void *key)
{
    const struct call *call = key;
    return (call->kind * 31 + call->subject) * 31 + g_int64_hash(&call->bytes);
}

static gboolean shape_equal(const void *one, const void *other)
{
    const struct call *a = one, *b = other;
    return a->kind == b->kind && a->subject == b->subject && a->bytes == b->bytes &&
           a->error == b->error && a->status == b->status && a->finished == b->finished &&
           a->staging == b->staging && a->copies == b->copies && g_strcmp0(a->path, b->path) == 0;
}

static const char *call_family(enum call_kind kind)
{
    if (kind == CALL_COPY_OUT || kind == CALL_COPY_IN)
        return "memcpy";
    if (kind == CALL_MMAP || kind == CALL_MUNMAP)
        return "mapping";
    return kind >= CALL_IOCTL ? "ioctl" : "file";
}

/* A call that failed or never returned did not move its bytes, and so has no rate. */
static json_t *json_shape(const struct call *call)
{
    const char *family = call_family(call->kind);
    bool failed = call_failed(call);
    bool moved = call->finished && !failed;
    bool copies = g_str_equal(family, "memcpy");

    json_t *facts = json_object();
    put_text(facts, "Path", call->path);
    put_text(facts, "Mapping", call->staging ? "the staging buffer" : "");
    put_text(facts, "Failed", failed ? describe_call_failure(call).text : "");
    put_text(facts, "Unfinished", call->finished ? "" : "it had not returned when the trace ended");
    if (call->copies)
        put(facts, "Copies", json_sprintf("%u, with the pauses between them", call->copies));
    struct short_text name = format_text("%s%s", call->copies ? "run of " : "",
                                         call_label(call->kind, call->subject).text);
    return json_pack("{ss ss so sb sb so}", "name", name.text, "colour", failed ? "failed" : family,
                     "bytes", json_count(call->bytes), "copied", moved && copies, "has_rate",
                     moved && (copies || call->staging), "facts", facts);
}

static unsigned track_shape(struct track *track, const struct call *call)
{
    void *index;
    if (!g_hash_table_lookup_extended(track->shape_indexes, call, NULL, &index)) {
        index = GUINT_TO_POINTER(json_array_size(track->shapes));
        g_hash_table_insert(track->shape_indexes, g_memdup2(call, sizeof *call), index);
        json_array_append_new(track->shapes, json_shape(call));
    }
    return GPOINTER_TO_UINT(index);
}

static void pack_number(GByteArray *packed, uint64_t number)
{
    do {
        uint8_t byte = (number & 0x7f) | (number > 0x7f ? 0x80 : 0);
        g_byte_array_append(packed, &byte, 1);
        number >>= 7;
    } while (number);
}

static void track_add(struct track *track, const struct call *call)
{
    uint64_t gap = call->start_ns - track->end_ns;
    pack_number(track->packed, (int64_t)gap < 0 ? ~(gap << 1) : gap << 1);
    pack_number(track->packed, call->duration_ns);
    pack_number(track->packed, track_shape(track, call));
    track->end_ns += gap + call->duration_ns;
    track->count++;
}

static struct track *track_new(int32_t tid)
{
    struct track *track = g_new(struct track, 1);
    *track = (struct track){.tid = tid,
                            .packed = g_byte_array_new(),
                            .shape_indexes =
                                g_hash_table_new_full(shape_hash, shape_equal, g_free, NULL),
                            .shapes = json_array()};
    return track;
}

static void track_free(void *item)
{
    struct track *track = item;
    g_byte_array_unref(track->packed);
    g_hash_table_unref(track->shape_indexes);
    json_decref(track->shapes);
    g_free(track);
}

void write_threads(const struct page *page, const struct lane *lane)
{
    g_autoptr(GPtrArray) tracks = g_ptr_array_new_with_free_func(track_free);
    g_autoptr(GHashTable) by_tid = g_hash_table_new(g_int_hash, g_int_equal);
    for (unsigned i = 0; i < lane->operations->len; i++) {
        const struct operation *operation = lane->operations->pdata[i];
        if (!operation_in_full(page, operation) || operation_lacks_calls(page, operation))
            continue;
        g_autoptr(GArray) calls = operation_calls(operation);
        for (unsigned j = 0; j < calls->len; j++) {
            const struct call *call = &g_array_index(calls, struct call, j);
            struct track *track = g_hash_table_lookup(by_tid, &call->tid);
            if (!track) {
                track = track_new(call->tid);
                g_ptr_array_add(tracks, track);
                g_hash_table_insert(by_tid, &track->tid, track);
            }
            track_add(track, call);
        }
    }
    for (unsigned i = 0; i < tracks->len; i++) {
        const struct track *track = tracks->pdata[i];
        g_autofree char *calls = g_base64_encode(track->packed->data, track->packed->len);
        page_write(page, "thread",
                   json_pack("{si si ss sO}", "tid", track->tid, "count", track->count, "calls",
                             calls, "shapes", track->shapes));
    }
}
