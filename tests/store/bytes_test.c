/* Every byte comes back, however the driver copies, and nothing of the store stays in between. */
#include <fcntl.h>
#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/boost/boost.h"
#include "preload/copy/transfer.h"
#include "preload/store/store.h"
#include "tests/store/driver.h"
#include "tests/unit.h"

static struct gpu gpus[2];
static struct gpu *const gpu = gpus;
static enum folder_kind kind = ON_TMPFS;

static int clean_up(void **state)
{
    (void)state;
    remove_folder();
    return 0;
}

static void cycle(void)
{
    checkpoint(gpu);
    assert_int_equal(outcome.state, STORE_STORED);
    assert_true(restore(gpu));
    assert_true(is_intact(gpu));
}

static void all_data(size_t length)
{
    gpu->order = IN_ORDER;
    gpu->length = length;
    fill_with_data(gpu, 0, length);
}

UNIT_TEST(copies_of_any_length_in_any_order)
{
    gpu->seed = 1;
    for (unsigned round = 0; round < 12; round++) {
        use_new_folder(kind, false, 1 + round % 4);
        gpu->order = round % 3;
        invent_memory(gpu, round < 6 ? LARGEST - round : MIB + random_below(&gpu->seed, 8 * MIB));
        cycle();
        assert_int_equal(outcome.access == STORE_MAPPED, kind == ON_TMPFS);
        remove_folder();
    }
}

static void on_two_threads(void *(*work)(void *))
{
    pthread_t second;
    assert_int_equal(pthread_create(&second, NULL, work, &gpus[1]), 0);
    work(&gpus[0]);
    pthread_join(second, NULL);
}

UNIT_TEST(two_buffers_with_a_thread_each)
{
    use_new_folder(kind, true, 3);
    for (unsigned round = 0; round < 3; round++) {
        for (size_t i = 0; i < 2; i++) {
            gpus[i].order = round;
            invent_memory(&gpus[i], (9 + i) * MIB + round / 2);
        }
        begin_operation();
        on_two_threads(save);
        end_operation();
        assert_int_equal(count_files(), 2);

        begin_operation();
        assert_true(store_prepare_restore());
        on_two_threads(bring_back);
        end_operation();
        assert_true(is_intact(&gpus[0]) && is_intact(&gpus[1]));
    }
}

/* The halves meet inside a block. */
#define HALF (LARGEST / 2 + 1000)

static void *save_half(void *context)
{
    size_t at = context == gpu ? 0 : HALF;
    copy_range(context, gpu->staging + at, gpu->memory + at, at ? LARGEST - HALF : HALF);
    return NULL;
}

static void *bring_back_half(void *context)
{
    size_t at = context == gpu ? 0 : HALF;
    copy_range(context, gpu->restored + at, gpu->staging + at, at ? LARGEST - HALF : HALF);
    return NULL;
}

UNIT_TEST(two_threads_in_one_buffer)
{
    use_new_folder(kind, false, 3);
    invent_memory(gpu, LARGEST);
    begin_operation();
    map_staging(gpu);
    on_two_threads(save_half);
    end_operation();

    begin_operation();
    assert_true(store_prepare_restore());
    on_two_threads(bring_back_half);
    assert_true(boost_unmap(gpu->staging, LARGEST));
    end_operation();
    assert_true(is_intact(gpu));
}

UNIT_TEST(the_driver_may_use_its_buffer_as_any_memory)
{
    use_new_folder(kind, false, 2);
    all_data(7 * MIB);
    begin_operation();
    save(gpu);
    assert_true(boost_copy(gpu->staging + 100, gpu->staging, 3 * MIB));
    memmove(gpu->memory + 100, gpu->memory, 3 * MIB);
    end_operation();

    /* A write in a restore must not reach the file, which other restores may need. */
    struct stat before, after;
    stat(outcome.path, &before);
    begin_operation();
    assert_true(store_prepare_restore());
    assert_true(boost_copy(gpu->staging + MIB, gpu->staging + MIB + 7, 2 * MIB));
    memmove(gpu->memory + MIB, gpu->memory + MIB + 7, 2 * MIB);
    bring_back(gpu);
    end_operation();
    assert_true(is_intact(gpu));
    stat(outcome.path, &after);
    assert_memory_equal(&before.st_mtim, &after.st_mtim, sizeof after.st_mtim);
}

UNIT_TEST(what_is_left_of_a_buffer_becomes_memory)
{
    use_new_folder(kind, false, 2);
    invent_memory(gpu, 9 * MIB);
    checkpoint(gpu);
    boost_disown(gpu->staging, MIB);
    assert_memory_equal(gpu->staging + MIB, gpu->memory + MIB, 8 * MIB);
    assert_false(store_has_buffers());
    munmap(gpu->staging, gpu->length);
}

/* The kernel would give the next mapping the very addresses that have just become free. */
UNIT_TEST(a_fixed_address_need_not_be_reserved)
{
    use_new_folder(kind, false, 1);
    all_data(LARGEST);
    struct mapping mapping = {NULL, LARGEST, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                              -1,   0};
    begin_operation();
    mapping.address = mapping_make(&mapping);
    mapping.flags |= MAP_FIXED | MAP_POPULATE;
    munmap(mapping.address, LARGEST);
    assert_ptr_equal(gpu->staging = boost_map(&mapping), mapping.address);
    copy_range(gpu, gpu->staging, gpu->memory, LARGEST);
    end_operation();
    assert_true(restore(gpu) && is_intact(gpu));
}

static uint64_t room_of(const char *path)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_int_equal(status.st_mode, S_IFREG | 0600);
    return status.st_blocks * 512;
}

UNIT_TEST(zeros_take_no_room)
{
    skip_if_emulated();
    use_new_folder(kind, true, 4);
    all_data(LARGEST);
    cycle();
    assert_true(room_of(outcome.path) >= LARGEST);

    memset(gpu->memory + 3 * MIB, 0, 24 * MIB);
    for (int is_new_file = 0; is_new_file <= 1; is_new_file++) {
        cycle();
        assert_int_equal(outcome.zero_bytes, 22 * MIB);
        assert_in_range(room_of(outcome.path), 8 * MIB,
                        11 * MIB); /* with up to 2 MiB for the head */
        unlink(outcome.path);
    }
}

static size_t count_matches(const char *pattern)
{
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

/* Counts mappings of the folder's files, and finds the receipt as another process would. */
static size_t read_maps(const char *folder, const struct store_receipt **receipt)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    size_t count = 0;
    *receipt = NULL;
    for (char line[4096], *rest; fgets(line, sizeof line, maps);) {
        char *start = (char *)strtoul(line, &rest, 16), *end = (char *)strtoul(rest + 1, &rest, 16);
        count += strstr(line, folder) != NULL;
        if (end - start == getpagesize() && strstr(line, " r--p 00000000 00:00 0 ") &&
            !strchr(line, '[') && strcmp(start, STORE_RECEIPT_MAGIC) == 0)
            *receipt = (const struct store_receipt *)start;
    }
    fclose(maps);
    return count;
}

UNIT_TEST(a_checkpointed_process_has_only_a_receipt)
{
    skip_if_emulated();
    const struct store_receipt *receipt;
    const char *folder = use_new_folder(kind, false, 3);
    size_t fds = count_matches("/proc/self/fd/*");
    invent_memory(gpu, 5 * MIB);
    checkpoint(gpu);
    assert_int_equal(count_matches("/proc/self/fd/*"), fds);
    assert_int_equal(read_maps(folder, &receipt), 0);
    assert_non_null(receipt);
    assert_string_equal(receipt->path, outcome.path);
    assert_int_equal(receipt ? receipt->header.length : 0, 5 * MIB);

    assert_true(restore(gpu));
    assert_int_equal(count_matches("/proc/self/fd/*"), fds);
    assert_int_equal(read_maps(folder, &receipt), 0);
    assert_null(receipt);
    assert_int_equal(count_files(), 1);
}

UNIT_TEST(a_checkpoint_that_the_driver_gives_up_leaves_no_file)
{
    use_new_folder(kind, false, 2);
    invent_memory(gpu, 5 * MIB);
    begin_operation();
    save(gpu);
    assert_true(boost_unmap(gpu->staging, gpu->length));
    end_operation();
    assert_int_equal(count_files(), 0);
    assert_false(store_has_buffers());
}

UNIT_TEST(under_a_limit_on_address_space_nothing_is_mapped_twice)
{
    skip_if_emulated();
    struct rlimit before;
    getrlimit(RLIMIT_AS, &before);
    setrlimit(RLIMIT_AS, &(struct rlimit){UINT64_C(1) << 60, before.rlim_max});
    use_new_folder(kind, false, 2);
    gpu->order = WITH_REWRITES;
    invent_memory(gpu, LARGEST);
    cycle();
    setrlimit(RLIMIT_AS, &before);
    assert_int_not_equal(outcome.access, STORE_MAPPED);
    assert_int_equal(outcome.access == STORE_UNMAPPED, kind == ON_TMPFS);
}

UNIT_TEST(reuse_writes_only_what_changed)
{
    use_new_folder(kind, true, 3);
    all_data(LARGEST);
    cycle();

    /* In copies as the real driver makes them, whole blocks each. */
    gpu->memory[5 * MIB]++;
    begin_operation();
    map_staging(gpu);
    assert_true(boost_copy(gpu->staging, gpu->memory, LARGEST));
    end_operation();
    assert_true(outcome.reused);
    assert_int_equal(outcome.written_bytes, STORE_BLOCK);
    assert_true(restore(gpu) && is_intact(gpu));
}

UNIT_TEST(reuse_keeps_one_file_through_any_change)
{
    gpu->seed = 2;
    use_new_folder(kind, true, 3);
    invent_memory(gpu, LARGEST);
    for (unsigned round = 0; round < 12; round++) {
        size_t at = random_below(&gpu->seed, LARGEST),
               size = random_below(&gpu->seed, LARGEST - at);
        if (round % 2)
            fill_with_data(gpu, at, size);
        else
            memset(gpu->memory + at, 0, size);
        gpu->order = round % 3;
        gpu->length = round % 4 ? gpu->length : LARGEST - random_below(&gpu->seed, 5 * MIB);
        checkpoint(gpu);
        assert_int_equal(outcome.reused, round > 0);
        assert_true(restore(gpu) && is_intact(gpu));
        assert_int_equal(count_files(), 1);
    }
}

/* Beyond its header and index, the file has the GPU's bytes and zeros, also where none is read. */
static void assert_file_has_nothing_else(void)
{
    struct store_layout layout = store_layout_of(gpu->length);
    int fd = open(outcome.path, O_RDONLY);
    char *file = test_malloc(layout.file_size + 1);
    assert_int_equal(read(fd, file, layout.file_size + 1), layout.file_size);
    close(fd);
    size_t index_end = STORE_INDEX_OFFSET + layout.index_size;
    size_t data_end = layout.data_offset + gpu->length;
    assert_true(bytes_are_zero(file + index_end, layout.data_offset - index_end));
    assert_true(memcmp(file + layout.data_offset, gpu->memory, gpu->length) == 0);
    assert_true(bytes_are_zero(file + data_end, layout.file_size - data_end));
    test_free(file);
}

UNIT_TEST(reuse_keeps_nothing_that_was_wiped_or_freed)
{
    gpu->seed = 3;
    use_new_folder(kind, true, 3);
    invent_memory(gpu, LARGEST);
    for (unsigned round = 0; round < 8; round++) {
        gpu->order = round % 2 ? SHUFFLED : IN_ORDER;
        checkpoint(gpu);
        assert_int_equal(outcome.reused, round > 0);
        assert_file_has_nothing_else();
        assert_true(restore(gpu) && is_intact(gpu));

        for (size_t size = 40 * KIB; size < 4 * MIB; size *= 3)
            memset(gpu->memory + random_below(&gpu->seed, gpu->length - size), 0, size);
        gpu->length -= random_below(&gpu->seed, 2 * MIB);
    }
}

static void cycle_in_a_new_file(void)
{
    gpu->memory[0]++;
    checkpoint(gpu);
    assert_false(outcome.reused);
    assert_true(restore(gpu) && is_intact(gpu));
}

static char first_byte_in(const char *path)
{
    char byte;
    int fd = open(path, O_RDONLY);
    assert_int_equal(pread(fd, &byte, 1, store_layout_of(gpu->length).data_offset), 1);
    close(fd);
    return byte;
}

UNIT_TEST(reuse_never_writes_into_a_file_that_is_anothers_too)
{
    char other[STORE_PATH_MAX + 8];
    snprintf(other, sizeof other, "%s/other", use_new_folder(kind, true, 2));
    all_data(3 * MIB);
    cycle();

    char byte = gpu->memory[0];
    assert_int_equal(link(outcome.path, other), 0);
    cycle_in_a_new_file();
    assert_int_equal(first_byte_in(other), byte);
    assert_int_equal(count_files(), 2);

    byte = gpu->memory[0];
    assert_int_equal(rename(outcome.path, other), 0);
    assert_int_equal(symlink(other, outcome.path), 0);
    cycle_in_a_new_file();
    assert_int_equal(first_byte_in(other), byte);
    assert_int_equal(count_files(), 2);
}

UNIT_TEST(reuse_does_not_trust_a_file_that_has_changed_since)
{
    use_new_folder(kind, true, 2);
    all_data(5 * MIB);
    cycle();
    usleep(20 * 1000); /* a file's time may have coarse steps */
    int fd = open(outcome.path, O_WRONLY);
    assert_int_equal(pwrite(fd, "", 1, store_layout_of(gpu->length).file_size - 2 * MIB), 1);
    close(fd);
    cycle_in_a_new_file();
    assert_int_equal(count_files(), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(copies_of_any_length_in_any_order, clean_up),
        cmocka_unit_test_teardown(two_buffers_with_a_thread_each, clean_up),
        cmocka_unit_test_teardown(two_threads_in_one_buffer, clean_up),
        cmocka_unit_test_teardown(the_driver_may_use_its_buffer_as_any_memory, clean_up),
        cmocka_unit_test_teardown(what_is_left_of_a_buffer_becomes_memory, clean_up),
        cmocka_unit_test_teardown(a_fixed_address_need_not_be_reserved, clean_up),
        cmocka_unit_test_teardown(zeros_take_no_room, clean_up),
        cmocka_unit_test_teardown(a_checkpointed_process_has_only_a_receipt, clean_up),
        cmocka_unit_test_teardown(a_checkpoint_that_the_driver_gives_up_leaves_no_file, clean_up),
        cmocka_unit_test_teardown(under_a_limit_on_address_space_nothing_is_mapped_twice, clean_up),
        cmocka_unit_test_teardown(reuse_writes_only_what_changed, clean_up),
        cmocka_unit_test_teardown(reuse_keeps_one_file_through_any_change, clean_up),
        cmocka_unit_test_teardown(reuse_keeps_nothing_that_was_wiped_or_freed, clean_up),
        cmocka_unit_test_teardown(reuse_never_writes_into_a_file_that_is_anothers_too, clean_up),
        cmocka_unit_test_teardown(reuse_does_not_trust_a_file_that_has_changed_since, clean_up),
    };
    int failures = cmocka_run_group_tests_name("on tmpfs", tests, NULL, NULL);
    kind = ON_DISK;
    return failures + cmocka_run_group_tests_name("on a disk", tests, NULL, NULL);
}
