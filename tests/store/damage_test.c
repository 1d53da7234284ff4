/* Files that are damaged, cut or swapped between a checkpoint and its restore. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/store/store.h"
#include "tests/store/driver.h"
#include "tests/unit.h"

#define LENGTH (5 * MIB + 77)
#define ZEROS_FROM (3 * MIB)
#define ZEROS_SIZE (2 * STORE_BLOCK)
#define WRONG_BYTES 100

static struct gpu gpu;
static struct store_layout layout;
static char path[STORE_PATH_MAX], original[8 * MIB];

static void (*harm)(int fd);
static uint64_t harm_at;

static void flip_a_bit(int fd)
{
    char byte = (char)(original[harm_at] ^ 1 << harm_at % 8);
    assert_int_equal(pwrite(fd, &byte, 1, harm_at), 1);
}

static void cut(int fd)
{
    assert_int_equal(ftruncate(fd, harm_at), 0);
}

static void punch_a_hole(int fd)
{
    assert_int_equal(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, harm_at, 4096), 0);
}

static void swap_two_blocks(int fd)
{
    uint64_t first = layout.data_offset;
    assert_int_equal(pwrite(fd, original + first, STORE_BLOCK, harm_at), STORE_BLOCK);
    assert_int_equal(pwrite(fd, original + harm_at, STORE_BLOCK, first), STORE_BLOCK);
}

/* The very same bytes, which only the id tells apart. */
static void swap_for_another_checkpoint(int fd)
{
    (void)fd;
    char *first_staging = gpu.staging;
    checkpoint(&gpu);
    assert_int_equal(rename(outcome.path, path), 0);
    begin_operation();
    assert_true(store_backing.unmap(gpu.staging, gpu.length));
    end_operation();
    gpu.staging = first_staging;
}

static void remove_it(int fd)
{
    (void)fd;
    unlink(path);
}

static void put_a_pipe_there(int fd)
{
    remove_it(fd);
    mkfifo(path, 0600);
}

static void put_a_folder_there(int fd)
{
    remove_it(fd);
    mkdir(path, 0700);
}

/* As a copy from another host would be: a new file, without holes. */
static void put_it_back(void)
{
    remove(path);
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    assert_int_equal(write(fd, original, layout.file_size), layout.file_size);
    close(fd);
}

/* Exits with the reason of the refusal, once a retry has worked, or with STORE_FINE. */
static int cycle_with_harm(void)
{
    checkpoint(&gpu);
    snprintf(path, sizeof path, "%s", outcome.path);
    int fd = open(path, O_RDWR);
    assert_int_equal(read(fd, original, sizeof original), layout.file_size);
    harm(fd);
    close(fd);

    enum store_problem refusal = restore(&gpu) ? STORE_FINE : outcome.problem;
    if (refusal) {
        put_it_back();
        if (!restore(&gpu))
            return WRONG_BYTES;
    }
    return is_intact(&gpu) ? (int)refusal : WRONG_BYTES;
}

static void expect(void (*how)(int fd), uint64_t at, int status)
{
    harm = how;
    harm_at = at;
    for (enum folder_kind kind = ON_TMPFS; kind <= ON_DISK; kind++) {
        use_new_folder(kind, false, 2);
        int found = status_of_child(cycle_with_harm);
        remove_folder();
        if (found != status)
            fail_msg("harm at %ju: status %d, not %d", (uintmax_t)at, found, status);
    }
}

static uint64_t somewhere(uint64_t from, uint64_t size)
{
    static uint64_t seed = 1;
    return from + random_below(&seed, size);
}

UNIT_TEST(a_damaged_header_or_index_is_refused)
{
    for (uint64_t at = 0; at < sizeof(struct store_header); at += 7)
        expect(flip_a_bit, at, STORE_DAMAGED_INDEX);
    for (int round = 0; round < 6; round++)
        expect(flip_a_bit, somewhere(STORE_INDEX_OFFSET, layout.index_size), STORE_DAMAGED_INDEX);
    expect(punch_a_hole, 0, STORE_DAMAGED_INDEX);
    expect(punch_a_hole, STORE_INDEX_OFFSET, STORE_DAMAGED_INDEX);
}

UNIT_TEST(a_cut_file_is_refused)
{
    const uint64_t edges[] = {0,
                              9,
                              sizeof(struct store_header),
                              STORE_INDEX_OFFSET,
                              layout.data_offset,
                              layout.file_size - 1};
    for (size_t i = 0; i < sizeof edges / sizeof edges[0]; i++)
        expect(cut, edges[i], STORE_SHORT);
    for (int round = 0; round < 4; round++)
        expect(cut, somewhere(0, layout.file_size), STORE_SHORT);
}

UNIT_TEST(anything_else_in_its_place_is_refused)
{
    expect(remove_it, 0, STORE_MISSING);
    expect(swap_for_another_checkpoint, 0, STORE_OTHER_CHECKPOINT);
    expect(put_a_pipe_there, 0, STORE_UNREADABLE);
    expect(put_a_folder_there, 0, STORE_UNREADABLE);
}

UNIT_TEST(damaged_data_ends_the_process)
{
    uint64_t data = layout.data_offset;
    expect(flip_a_bit, data, STORE_ENDING_STATUS);
    expect(flip_a_bit, data + LENGTH - 1, STORE_ENDING_STATUS);
    for (int round = 0; round < 8; round++)
        expect(flip_a_bit, somewhere(data, ZEROS_FROM), STORE_ENDING_STATUS);
    expect(punch_a_hole, data + 2 * MIB, STORE_ENDING_STATUS);
    expect(swap_two_blocks, data + STORE_BLOCK, STORE_ENDING_STATUS);
}

static void exit_with_its_error(const struct event_store *ending)
{
    _exit(ending->error);
}

static int damage_then_unmap_a_part(void)
{
    checkpoint(&gpu);
    assert_int_equal(pwrite(open(outcome.path, O_WRONLY), "", 1, layout.data_offset), 1);
    store_listen(exit_with_its_error);
    store_backing.disown(gpu.staging, MIB);
    return WRONG_BYTES;
}

UNIT_TEST(damage_that_is_found_on_the_way_into_memory_has_a_cause)
{
    use_new_folder(ON_TMPFS, false, 2);
    int status = status_of_child(damage_then_unmap_a_part);
    remove_folder();
    assert_int_equal(status, EIO);
}

UNIT_TEST(damage_where_nothing_is_read_does_no_harm)
{
    expect(flip_a_bit, somewhere(layout.data_offset + ZEROS_FROM, ZEROS_SIZE), STORE_FINE);
    expect(flip_a_bit, layout.data_offset - 1, STORE_FINE);
    expect(cut, layout.file_size + 5, STORE_FINE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_damaged_header_or_index_is_refused),
        cmocka_unit_test(a_cut_file_is_refused),
        cmocka_unit_test(anything_else_in_its_place_is_refused),
        cmocka_unit_test(damaged_data_ends_the_process),
        cmocka_unit_test(damage_that_is_found_on_the_way_into_memory_has_a_cause),
        cmocka_unit_test(damage_where_nothing_is_read_does_no_harm),
    };
    gpu.order = SHUFFLED;
    gpu.length = LENGTH;
    layout = store_layout_of(LENGTH);
    fill_with_data(&gpu, 0, LENGTH);
    memset(gpu.memory + ZEROS_FROM, 0, ZEROS_SIZE);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
