/* The parsers of what a registry sends. With -DFUZZING and libFuzzer, this is its target. */
#include <string.h>

#include "control/registry/artifact.h"
#include "control/snapshot/manifest.h"
#include "tests/unit.h"

static const struct cipher no_cipher;

/* What a pull relies on. */
static void check_catalog(const struct catalog *catalog)
{
    g_autoptr(GArray) spans = catalog_spans(catalog);
    uint64_t blocks = 0, places = 0;
    for (guint i = 0; i < spans->len; i++)
        blocks += g_array_index(spans, struct blob_span, i).blocks;
    g_assert(blocks == catalog->blocks->len);
    for (guint i = 0; i < catalog->places->len; i++)
        g_assert(PLACE_AT(catalog, i) <= blocks);
    for (guint i = 0; i < catalog->files->len; i++) {
        const struct catalog_file *file = FILE_AT(catalog, i);
        g_autofree char *path = g_canonicalize_filename(file->path, "/snapshot");
        struct file_data data = catalog_file_data(file);
        g_assert(i == 0 || g_str_equal(path + strlen("/snapshot/"), file->path));
        g_assert(data.offset + data.length <= file->size && file->size <= LARGEST_SNAPSHOT);
        places += data.places;
    }
    g_assert(places == catalog->places->len);
}

/* Returns whether the bytes pass as a catalog. */
static bool parse_as_anything(const void *bytes, size_t size)
{
    static struct codec *codec;
    codec = codec ?: codec_new(&no_cipher);
    g_autoptr(GBytes) input = g_bytes_new(bytes, size);
    g_autofree void *frame = g_memdup2(bytes, size);
    struct artifact artifact;
    artifact_parse(&artifact, input, &no_cipher, NULL);
    g_assert(!frame_unpack_blocks(codec, &(struct catalog_block){0}, 1, frame, size).bytes);
    g_bytes_unref(frame_unpack(&no_cipher, "catalog", frame, size, MIB));
    g_autoptr(Catalog) catalog = catalog_decode(input, NULL);
    if (catalog)
        check_catalog(catalog);
    return catalog;
}

#ifdef FUZZING
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    parse_as_anything(bytes, size);
    return 0;
}
#else

static GBytes *sound_catalog(void)
{
    static const struct store_hash index[STORE_INDEX_OFFSET / sizeof(struct store_hash)];
    struct store_header header = {.length = 2 * STORE_BLOCK + 1};
    store_header_seal(&header, index);
    const struct catalog_file files[] = {
        {".", .kind = FILE_FOLDER},
        {MANIFEST_NAME, FILE_PLAIN, .size = 9},
        {"store", .kind = FILE_FOLDER},
        {"store/1.store", FILE_STORE, 0600, store_layout_of(header.length).file_size, header},
    };
    g_autoptr(Catalog) catalog = catalog_new();
    g_array_append_vals(catalog->blobs, &(struct catalog_blob){.frames = 2}, 1);
    g_array_append_vals(catalog->frames, ((struct catalog_frame[]){{100, 1}, {200, 2}}), 2);
    g_array_set_size(catalog->blocks, 3);
    g_array_append_vals(catalog->files, files, G_N_ELEMENTS(files));
    g_array_append_vals(catalog->places, ((uint32_t[]){1, 3, 0, 2}), 4);
    return catalog_encode(catalog);
}

UNIT_TEST(a_changed_catalog_is_refused_or_still_sound)
{
    g_autoptr(GBytes) sound = sound_catalog();
    size_t size = g_bytes_get_size(sound), refused = 0;
    assert_true(parse_as_anything(g_bytes_get_data(sound, NULL), size));
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        static const char likely[] = {0, 1, 2, 33, '.', '/', -1};
        g_autofree char *bytes = g_memdup2(g_bytes_get_data(sound, NULL), size);
        for (size_t changes = 1 + random_below(&seed, 4); changes--;)
            bytes[random_below(&seed, size)] = likely[random_below(&seed, sizeof likely)];
        refused += !parse_as_anything(bytes, round % 8 ? size : random_below(&seed, size));
    }
    assert_in_range(refused, 2000, 18000);
}

static void check_start(struct blocks blocks, const void *expected, size_t size)
{
    g_autofree char *copy = g_malloc0(size + 1);
    assert_non_null(blocks.bytes);
    blocks_copy(copy, blocks, size);
    assert_memory_equal(copy, expected, size);
    assert_int_equal(copy[size], 0);
}

UNIT_TEST(a_frame_comes_back_only_unchanged_and_in_its_place)
{
    g_autoptr(GBytes) key = g_bytes_new("any key", 7);
    const struct cipher ciphers[] = {cipher_of(key), no_cipher};
    static uint16_t content[3 * STORE_BLOCK / 2];
    uint64_t seed = 2;
    for (int round = 0; round < 40; round++) {
        g_autoptr(Codec) codec = codec_new(&ciphers[round % 2]);
        struct catalog_block blocks[3];
        uint64_t mask = round % 4 < 2 ? 0x03ff : 0x0101;
        for (size_t i = 0; i < G_N_ELEMENTS(content); i++)
            content[i] = random_next(&seed) & mask;
        for (size_t i = 0; i < 3; i++)
            blocks[i] = block_identify((char *)content + i * STORE_BLOCK);
        g_autoptr(GString) frame = g_string_new(NULL);
        size_t size = frame_pack_blocks(codec, blocks, 2, content, frame);
        g_autofree char *changed = g_memdup2(frame->str, size);
        g_autofree char *moved = g_memdup2(frame->str, size);
        changed[size / 4 + random_below(&seed, size / 2)] ^= 4;
        assert_null(frame_unpack_blocks(codec, blocks, 2, changed, size).bytes);
        assert_null(frame_unpack_blocks(codec, blocks + 1, 2, moved, size).bytes);
        struct blocks unpacked = frame_unpack_blocks(codec, blocks, 2, frame->str, size);
        check_start(unpacked, content, 2 * STORE_BLOCK);
        check_start(blocks_from(unpacked, 1), (char *)content + STORE_BLOCK, STORE_BLOCK - round);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_changed_catalog_is_refused_or_still_sound),
        cmocka_unit_test(a_frame_comes_back_only_unchanged_and_in_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#endif
