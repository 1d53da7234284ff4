/* Only large ranks that share a GPU wait for one another. */
#include "common/units.h"
#include "control/job/head_start.h"
#include "tests/unit.h"

static const struct gpus one_gpu = {.count = 2, .list = {[1] = {.uuid = "b"}}};
static const struct gpus two_gpus = {.count = 2, .list = {{.uuid = "a"}, {.uuid = "b"}}};

static void add_share(struct rank *rank, const char *uuid, uint64_t bytes)
{
    struct gpu_share share = {.bytes = bytes};
    g_strlcpy(share.uuid, uuid, sizeof share.uuid);
    if (bytes)
        g_array_append_val(rank->shares, share);
}

static void add_rank(struct server *server, uint64_t bytes_on_a, uint64_t bytes_on_b)
{
    struct rank *rank = server_add_rank(server);
    rank->is_measured = true;
    add_share(rank, "a", bytes_on_a);
    add_share(rank, "b", bytes_on_b);
}

/* `expected` has a digit for each rank. */
static void assert_waves(const struct server *server, const struct gpus *gpus, const char *expected)
{
    g_autoptr(GString) waves = g_string_new(NULL);
    for (guint i = 0; i < server->ranks->len; i++)
        g_string_append_printf(waves, "%u", head_start_wave(server->ranks, i, gpus));
    assert_string_equal(waves->str, expected);
}

UNIT_TEST(each_gpu_has_waves_of_its_own)
{
    g_autoptr(Server) server = server_new();
    add_rank(server, 8 * GIB, 0);
    add_rank(server, 8 * GIB, 0);
    add_rank(server, 0, 8 * GIB);
    add_rank(server, 8 * GIB, 0);
    add_rank(server, 0, 8 * GIB);
    assert_waves(server, &two_gpus, "01021");
}

UNIT_TEST(little_memory_on_a_gpu_delays_nobody)
{
    g_autoptr(Server) server = server_new();
    add_rank(server, 0, 0);
    add_rank(server, GIB, 0);
    add_rank(server, 70 * GIB, 0);
    add_rank(server, GIB, 70 * GIB);
    add_rank(server, GIB, 0);
    assert_waves(server, &two_gpus, "00000");
}

UNIT_TEST(unmeasured_ranks_share_a_gpu_only_if_there_is_no_other)
{
    g_autoptr(Server) server = server_new();
    server_add_rank(server)->staged_bytes = 8 * GIB;
    server_add_rank(server)->staged_bytes = GIB;
    server_add_rank(server)->staged_bytes = 8 * GIB;
    assert_waves(server, &one_gpu, "001");
    assert_waves(server, &two_gpus, "000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_gpu_has_waves_of_its_own),
        cmocka_unit_test(little_memory_on_a_gpu_delays_nobody),
        cmocka_unit_test(unmeasured_ranks_share_a_gpu_only_if_there_is_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
