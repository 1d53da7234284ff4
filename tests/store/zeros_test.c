/*
 * Zeros in a restore, against a model of the kernel module and of a GPU that fetches each chunk as
 * late as the driver allows: just before its pinned buffer is filled again.
 */
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/boost/boost.h"
#include "preload/ioctl/gpu_view.h"
#include "preload/store/store.h"
#include "tests/store/driver.h"
#include "tests/unit.h"

#define PINNED_SIZE (2 * MIB)
#define UVM_FD 77
#define MAP 33
#define FREE 34
#define SPARSE 74
#define NO_MEMORY 0x51

/* UVM's structs as 32-bit words, by the offsets of NVIDIA's headers. */
enum {
    MAP_WORDS = 2316,
    MAP_UUID = 6,
    MAP_GPUS = 2310,
    MAP_STATUS = 2315,
    SPARSE_UUID = 4,
    SPARSE_STATUS = 8,
};

static struct pinned {
    char *bytes;
    uint32_t map[MAP_WORDS]; /* the driver's own request */
    enum gpu_view_state view;
    size_t offset, size; /* of the chunk that is in flight */
} pinned[2];

static struct model {
    const char *library, *module;
    uint32_t gpus;
    int sparse_errno;
    uint32_t sparse_status, map_status;
    bool scrambles, copies_between, never_frees;
    uint64_t sent_bytes, switches;
} model;

static struct gpu gpu;

static uint32_t change_view(struct pinned *buffer, enum gpu_view_state view, uint32_t status)
{
    assert_int_equal(buffer->size, 0);
    buffer->view = status ? GPU_VIEW_GONE : view;
    model.switches++;
    return status;
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    uint32_t *words = va_arg(arguments, uint32_t *);
    va_end(arguments);

    struct pinned *buffer = &pinned[memcmp(words, pinned[0].map, 16) != 0];
    assert_int_equal(fd, UVM_FD);
    assert_memory_equal(words, buffer->map, 16);
    if (request == MAP) {
        assert_memory_equal(words, buffer->map, sizeof buffer->map);
        words[MAP_STATUS] = change_view(buffer, GPU_VIEW_WHOLE, model.map_status);
        return 0;
    }
    assert_int_equal(request, SPARSE);
    assert_memory_equal(words + SPARSE_UUID, buffer->map + MAP_UUID, 16);
    if ((errno = model.sparse_errno))
        return -1;
    words[SPARSE_STATUS] = change_view(buffer, GPU_VIEW_SPARSE, model.sparse_status);
    return 0;
}

static void tell(unsigned long request, const void *argument)
{
    store_after_ioctl(UVM_FD,
                      &(struct ioctl_call){IOCTL_DEVICE_UVM, model.module, request, argument});
}

static void map_pinned(struct pinned *buffer)
{
    static char memory[2][PINNED_SIZE];
    *buffer = (struct pinned){.bytes = memset(memory[buffer - pinned], 0xee, PINNED_SIZE)};
    memcpy(buffer->map, (uint64_t[]){(uintptr_t)buffer->bytes, PINNED_SIZE}, 16);
    for (size_t word = MAP_UUID - 2; word < MAP_UUID + 9; word++) /* the offset, and one GPU */
        buffer->map[word] = random_next(&gpu.seed);
    buffer->map[MAP_GPUS] = model.gpus;
    for (size_t word = MAP_GPUS + 2; word < MAP_STATUS; word++)
        buffer->map[word] = random_next(&gpu.seed);
    tell(MAP, buffer->map);
}

static void fetch(struct pinned *buffer)
{
    assert_int_not_equal(buffer->view, GPU_VIEW_GONE);
    if (buffer->view == GPU_VIEW_SPARSE) {
        memset(gpu.restored + buffer->offset, 0, buffer->size);
    } else {
        memcpy(gpu.restored + buffer->offset, buffer->bytes, buffer->size);
        model.sent_bytes += buffer->size;
    }
    if (model.scrambles)
        memset(buffer->bytes, 0x5a, buffer->size);
    buffer->size = 0;
}

/* Bytes that are not from the staging buffer, sent through the middle of a pinned one. */
static void copy_between(struct pinned *buffer)
{
    store_before_other_copy(buffer->bytes + MIB, 1);
    buffer->bytes[MIB] = 1;
    assert_int_equal(buffer->view, GPU_VIEW_WHOLE);
}

static void copy_chunks(void)
{
    for (size_t at = 0, turn = 0; at < gpu.length; turn++) {
        struct pinned *buffer = &pinned[turn % 2];
        size_t size = random_below(&gpu.seed, 6) ? PINNED_SIZE : 1 + random_below(&gpu.seed, MIB);
        size = at_most(size, gpu.length - at);
        fetch(buffer);
        if (model.copies_between && random_below(&gpu.seed, 4) == 0)
            copy_between(buffer);
        assert_true(boost_copy(buffer->bytes, gpu.staging + at, size));
        buffer->offset = at;
        buffer->size = size;
        at += size;
    }
}

static void cycle(void)
{
    checkpoint(&gpu);
    memset(gpu.restored, 0xee, gpu.length);
    model.sent_bytes = model.switches = 0;
    boost_begin(model.library, -1);
    assert_true(store_prepare_restore());
    for (size_t i = 0; i < 2; i++)
        map_pinned(&pinned[i]);
    copy_chunks();
    for (size_t i = 0; i < 2; i++) {
        fetch(&pinned[i]);
        if (!model.never_frees)
            tell(FREE, (uint64_t[]){(uintptr_t)pinned[i].bytes, PINNED_SIZE, 0});
    }
    assert_true(boost_unmap(gpu.staging, gpu.length));
    end_operation();
    assert_true(is_intact(&gpu));
    assert_int_equal(model.sent_bytes + outcome.unsent_bytes, gpu.length);
}

/* Zeros, with that much data at the start and at the end. */
static void one_run(size_t data_before, size_t data_after)
{
    gpu.length = LARGEST;
    memset(gpu.memory, 0, LARGEST);
    fill_with_data(&gpu, 0, data_before);
    fill_with_data(&gpu, LARGEST - data_after, data_after);
}

static int set_up(void **state)
{
    (void)state;
    gpu.seed = 1;
    model = (struct model){.library = "595.45.04", .module = "580.178.04", .gpus = 1};
    setenv("CKSCOPE_BOOST", "force", 1);
    use_new_folder(ON_TMPFS, true, 2);
    one_run(3 * MIB, 4 * MIB);
    return 0;
}

static int clean_up(void **state)
{
    (void)state;
    remove_folder();
    return 0;
}

UNIT_TEST(random_runs_come_back)
{
    uint64_t unsent_bytes = 0;
    for (unsigned round = 0; round < 30; round++) {
        one_run(0, 0);
        for (unsigned pieces = round % 5; pieces; pieces--) {
            size_t size = 1 + random_below(&gpu.seed, pieces % 2 ? 3 * MIB : 8);
            fill_with_data(&gpu, random_below(&gpu.seed, LARGEST - size), size);
        }
        model.copies_between = round % 2;
        cycle();
        unsent_bytes += outcome.unsent_bytes;
    }
    assert_true(unsent_bytes > 30 * LARGEST / 5);
}

UNIT_TEST(a_long_run_costs_two_switches_of_each_buffer)
{
    cycle();
    assert_int_equal(model.switches, 4);
    assert_true(outcome.unsent_bytes > LARGEST / 2);
    assert_true(outcome.zero_ns > 0);
}

/* The byte would be wrong on a GPU, but only the store's own writing could remove it. */
UNIT_TEST(zeros_are_not_written_over_zeros)
{
    model.module = "595.45.04";
    checkpoint(&gpu);
    begin_operation();
    assert_true(store_prepare_restore());
    map_pinned(pinned);
    assert_true(boost_copy(pinned->bytes, gpu.staging + 4 * MIB, PINNED_SIZE));
    assert_int_equal(pinned->bytes[MIB], 0);
    pinned->bytes[MIB] = 1;
    assert_true(boost_copy(pinned->bytes, gpu.staging + 6 * MIB, PINNED_SIZE));
    assert_int_equal(pinned->bytes[MIB], 1);

    map_pinned(pinned); /* another buffer, at the same address */
    memset(pinned->bytes, 0, MIB);
    assert_true(boost_copy(pinned->bytes, gpu.staging + 8 * MIB, PINNED_SIZE));
    assert_int_equal(pinned->bytes[MIB], 0);
    assert_true(boost_unmap(gpu.staging, gpu.length));
    end_operation();
}

UNIT_TEST(no_view_changes_where_that_was_not_tried)
{
    const struct model untried[] = {
        {.library = "610.43.02", .module = "580.178.04", .gpus = 1},
        {.library = "595.45.04", .module = "595.45.04", .gpus = 1},
        {.library = "580.178.04", .module = "", .gpus = 1},
        {.library = "580.178.04", .module = "580.178.04", .gpus = 2},
    };
    for (size_t i = 0; i < sizeof untried / sizeof *untried; i++) {
        model = untried[i];
        cycle();
        assert_int_equal(model.switches, 0);
    }
}

UNIT_TEST(a_refusal_leaves_the_plain_way)
{
    model.sparse_errno = EINVAL;
    cycle();
    assert_int_equal(model.switches, 0);

    model.sparse_errno = 0;
    model.sparse_status = NO_MEMORY;
    cycle();
    assert_int_equal(model.switches, 4); /* each is tried once, and put back */
    assert_int_equal(outcome.unsent_bytes, 0);
}

UNIT_TEST(a_driver_that_reworks_its_chunks_gets_them_written)
{
    model.scrambles = true;
    cycle();
    assert_int_equal(model.switches, 0);
}

UNIT_TEST(no_view_stays_sparse_unless_it_is_freed)
{
    one_run(MIB, 0);
    cycle();
    assert_int_equal(model.switches, 2);

    model.never_frees = true;
    cycle();
    assert_true(pinned[0].view == GPU_VIEW_WHOLE && pinned[1].view == GPU_VIEW_WHOLE);
}

static int cycle_to_its_end(void)
{
    cycle();
    return 0;
}

UNIT_TEST(a_view_that_cannot_be_put_back_ends_the_process)
{
    model.map_status = NO_MEMORY;
    assert_int_equal(status_of_child(cycle_to_its_end), STORE_ENDING_STATUS);
    model.sparse_status = NO_MEMORY;
    assert_int_equal(status_of_child(cycle_to_its_end), STORE_ENDING_STATUS);
}

/* Its index is read, and its segments are counted, in several slices. */
UNIT_TEST(a_large_buffer_of_zeros_keeps_its_few_bytes)
{
    const size_t step = 2 * GIB - 1000;
    gpu.length = 5 * step + 2 * MIB;
    begin_operation();
    map_staging(&gpu);
    for (size_t at = 0; at < gpu.length; at += step)
        assert_true(boost_copy(gpu.staging + at, gpu.memory + at / step, MIB));
    end_operation();
    uint64_t zero_bytes = outcome.zero_bytes;

    begin_operation();
    assert_true(store_prepare_restore());
    for (size_t at = 0; at < gpu.length; at += step) {
        assert_true(boost_copy(gpu.restored, gpu.staging + at, MIB));
        assert_memory_equal(gpu.restored, gpu.memory + at / step, MIB);
    }
    assert_true(boost_unmap(gpu.staging, gpu.length));
    end_operation();
    assert_int_equal(outcome.zero_bytes, zero_bytes);
}

static bool has_workers(void)
{
    struct stat tasks;
    assert_int_equal(stat("/proc/self/task", &tasks), 0);
    return tasks.st_nlink > 3; /* two, and one for each thread */
}

UNIT_TEST(workers_that_have_left_come_back_to_scan_zeros)
{
    skip_if_emulated();
    one_run(0, 0);
    begin_operation();
    map_staging(&gpu);
    while (has_workers())
        usleep(1000);
    bool have_come = false;
    for (int tries = 0; tries < 100 && !have_come; tries++) {
        assert_true(boost_copy(gpu.staging, gpu.memory, PINNED_SIZE));
        have_come = has_workers();
    }
    assert_true(boost_unmap(gpu.staging, gpu.length));
    end_operation();
    assert_true(have_come);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, clean_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(random_runs_come_back),
        TEST(a_long_run_costs_two_switches_of_each_buffer),
        TEST(zeros_are_not_written_over_zeros),
        TEST(no_view_changes_where_that_was_not_tried),
        TEST(a_refusal_leaves_the_plain_way),
        TEST(a_driver_that_reworks_its_chunks_gets_them_written),
        TEST(no_view_stays_sparse_unless_it_is_freed),
        TEST(a_view_that_cannot_be_put_back_ends_the_process),
        TEST(a_large_buffer_of_zeros_keeps_its_few_bytes),
        TEST(workers_that_have_left_come_back_to_scan_zeros),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
