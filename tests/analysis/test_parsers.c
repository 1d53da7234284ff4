/* Seeded fuzzing of the spool reader, the timeline builder and the checks on CTF files. */
#include <glib.h>

#include "analysis/source/ctf/layout.h"
#include "analysis/source/ctf/metadata.h"
#include "analysis/source/record.h"
#include "tests/analysis/fuzz_target.h"
#include "tests/unit.h"

#define SEED 20240607
#define ROUNDS 3000

/* Mostly small, so that ids, pids and channels meet; sometimes at the limits. */
static uint64_t random_number(GRand *dice)
{
    static const uint64_t edges[] = {INT32_MAX,  UINT32_MAX,   INT64_MAX,
                                     UINT64_MAX, CALL_RM_FREE, CALL_RM_ALLOC};
    if (g_rand_int_range(dice, 0, 12) == 0)
        return edges[g_rand_int_range(dice, 0, G_N_ELEMENTS(edges))];
    return g_rand_int_range(dice, 0, 5);
}

static struct event random_event(GRand *dice)
{
    static const char *const texts[] = {"", "a", "\xff\n"};
    struct event event = {.id = g_rand_int_range(dice, 0, EVENT_COUNT)};
    for (const struct schema_field *field = schema_event(event.id)->fields; field->name; field++) {
        if (field->type == FIELD_TEXT)
            event_set_text(&event, field, texts[g_rand_int_range(dice, 0, G_N_ELEMENTS(texts))]);
        else
            event_set_number(&event, field, random_number(dice));
    }
    if (event.id == EVENT_PROCESS)
        event.process.format = TRACE_FORMAT_VERSION;
    return event;
}

static GByteArray *random_spool(GRand *dice)
{
    struct spool_header header = {SPOOL_MAGIC, SPOOL_VERSION};
    GByteArray *bytes = g_byte_array_append(g_byte_array_new(), (void *)&header, sizeof header);
    for (int count = g_rand_int_range(dice, 1, 120), i = 0; i < count; i++) {
        struct event event = random_event(dice);
        char record[SPOOL_RECORD_MAX];
        size_t size = spool_encode(&event, 10 * i + g_rand_int_range(dice, 0, 30), record);
        g_byte_array_append(bytes, (void *)record, size);
    }
    return bytes;
}

static unsigned parse_damaged(GRand *dice, const void *original, size_t size)
{
    size = g_rand_boolean(dice) ? size : (size_t)g_rand_int_range(dice, 1, size);
    g_autofree uint8_t *bytes = g_memdup2(original, size);
    for (int count = g_rand_int_range(dice, 0, 4); count > 0; count--)
        bytes[g_rand_int_range(dice, 0, size)] = g_rand_int(dice);
    return fuzz_parsers(bytes, size);
}

UNIT_TEST(any_events_in_any_order_give_a_sound_timeline)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(SEED);
    unsigned operations = 0;
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GByteArray) spool = random_spool(dice);
        operations += fuzz_parsers(spool->data, spool->len);
        operations += parse_damaged(dice, spool->data, spool->len);
    }
    assert_true(operations > ROUNDS);
}

#define DECLARATION "event { name = \"ckscope:process\"; };"

static const struct {
    struct ctf_metadata_head head;
    char text[64];
} __attribute__((packed)) metadata = {
    {.magic = CTF_METADATA_MAGIC,
     .content_bits = 8 * (sizeof metadata.head + sizeof DECLARATION - 1),
     .packet_bits = 8 * sizeof metadata},
    DECLARATION,
};

UNIT_TEST(metadata_cut_anywhere_is_damaged)
{
    const char *bytes = (const char *)&metadata;
    assert_int_equal(ctf_metadata_classify(bytes, sizeof metadata), METADATA_OURS);
    for (size_t size = 1; size < sizeof metadata; size++)
        assert_int_equal(ctf_metadata_classify(bytes, size), METADATA_DAMAGED);
}

UNIT_TEST(damaged_ctf_files_are_survived)
{
    const struct ctf_packet_head packet = {.identity.magic = CTF_PACKET_MAGIC,
                                           .content_bits = 8 * sizeof packet,
                                           .packet_bits = 8 * sizeof packet};
    const struct ctf_packet_head stream[] = {packet, packet, packet};
    g_autoptr(GRand) dice = g_rand_new_with_seed(SEED);
    for (int round = 0; round < ROUNDS; round++) {
        assert_int_equal(parse_damaged(dice, &metadata, sizeof metadata), 0);
        assert_int_equal(parse_damaged(dice, stream, sizeof stream), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_events_in_any_order_give_a_sound_timeline),
        cmocka_unit_test(metadata_cut_anywhere_is_damaged),
        cmocka_unit_test(damaged_ctf_files_are_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
