/* Whole cycles through boost, driven as the preload drives it and compared with plain memory. */
#include "preload/boost/boost.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/host.h"
#include "tests/unit.h"

#define DRIVER "580.178.04"
#define LARGEST (10 * MIB)
#define PAGE host_page_size()

static char noise[LARGEST];

struct image {
    uint64_t seed;
    size_t length;
    char *staging;
    char device[LARGEST];
    char restored[LARGEST];
};
static struct image images[2];

static int make_noise(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (size_t i = 0; i < LARGEST; i++)
        noise[i] = (char)(random_next(&seed) | 1);
    return 0;
}

static void configure(bool keep, bool sparse, unsigned threads)
{
    char count[16];
    snprintf(count, sizeof count, "%u", threads);
    setenv("CKSCOPE_BOOST", "1", 1);
    setenv("CKSCOPE_BOOST_KEEP", keep ? "1" : "0", 1);
    setenv("CKSCOPE_BOOST_SPARSE", sparse ? "1" : "0", 1);
    setenv("CKSCOPE_BOOST_THREADS", count, 1);
    boost_configure();
    boost_attach("/proc/self/exe");
}

static size_t piece(uint64_t *seed, size_t left, size_t longest)
{
    size_t size = 1 + random_below(seed, random_below(seed, 4) ? longest : PAGE);
    return size < left ? size : left;
}

/* Runs of data and of zeros, with edges anywhere. */
static void invent_memory(struct image *image)
{
    image->length = MIB + random_below(&image->seed, LARGEST - MIB);
    for (size_t at = 0, size; at < image->length; at += size) {
        size = piece(&image->seed, image->length - at, 4 * MIB);
        if (random_below(&image->seed, 2))
            memcpy(image->device + at, noise + random_below(&image->seed, LARGEST - size), size);
        else
            memset(image->device + at, 0, size);
    }
}

static void copy_in_chunks(struct image *image, char *into, const char *from)
{
    for (size_t at = 0, size; at < image->length; at += size) {
        size = piece(&image->seed, image->length - at, 2 * MIB);
        if (!boost_copy(into + at, from + at, size))
            memmove(into + at, from + at, size);
    }
}

static struct mapping staging_of(size_t length)
{
    return (struct mapping){
        .length = length,
        .protection = PROT_READ | PROT_WRITE,
        .flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
        .fd = -1,
    };
}

static void *save(void *context)
{
    struct image *image = context;
    struct mapping mapping = staging_of(image->length);
    image->staging = boost_map(&mapping);
    if (image->staging)
        copy_in_chunks(image, image->staging, image->device);
    return NULL;
}

static void *bring_back(void *context)
{
    struct image *image = context;
    copy_in_chunks(image, image->restored, image->staging);
    if (boost_unmap(image->staging, image->length))
        image->staging = NULL;
    return NULL;
}

/* One thread of the driver's for each image, as a process with several GPUs may have. */
static struct event_boost operate(void *(*work)(void *), size_t count)
{
    pthread_t second;
    boost_begin(DRIVER, -1);
    if (count > 1)
        assert_int_equal(pthread_create(&second, NULL, work, &images[1]), 0);
    work(&images[0]);
    if (count > 1)
        pthread_join(second, NULL);

    struct event_boost summary;
    boost_end(&summary);
    assert_int_equal(summary.state, BOOST_ON);
    return summary;
}

static struct event_boost checkpoint(size_t count)
{
    struct event_boost summary = operate(save, count);
    for (struct image *image = images; image < images + count; image++) {
        assert_non_null(image->staging);
        assert_int_equal(memcmp(image->staging, image->device, image->length), 0);
    }
    return summary;
}

static struct event_boost restore(size_t count)
{
    for (struct image *image = images; image < images + count; image++)
        memset(image->restored, 0xee, image->length);
    struct event_boost summary = operate(bring_back, count);
    for (struct image *image = images; image < images + count; image++) {
        assert_null(image->staging);
        assert_int_equal(memcmp(image->restored, image->device, image->length), 0);
    }
    return summary;
}

UNIT_TEST(every_byte_survives_in_every_mode)
{
    images[0].seed = 2;
    images[1].seed = 3;
    for (unsigned round = 0; round < 48; round++) {
        unsigned mode = round / 12, threads = 1 + round % 5;
        size_t count = round % 3 == 2 ? 2 : 1;
        configure(mode & 1, mode & 2, threads);
        for (size_t i = 0; i < count; i++)
            invent_memory(&images[i]);
        assert_int_equal(checkpoint(count).threads, threads);
        restore(count);
    }
}

static bool is_mapped(char *address)
{
    return msync(address, PAGE, MS_ASYNC) == 0;
}

UNIT_TEST(a_buffer_is_kept_only_on_request)
{
    skip_if_emulated();
    invent_memory(&images[0]);
    configure(true, false, 2);
    checkpoint(1);
    char *first = images[0].staging;
    assert_int_equal(restore(1).kept_bytes, images[0].length);
    assert_true(is_mapped(first));

    configure(false, false, 2);
    assert_true(checkpoint(1).reused);
    assert_ptr_equal(images[0].staging, first);
    assert_int_equal(restore(1).kept_bytes, 0);
    assert_false(is_mapped(first));
}

static size_t offered_bytes(void)
{
    FILE *maps = fopen("/proc/self/smaps", "re");
    assert_non_null(maps);
    static const char label[] = "LazyFree:";
    size_t bytes = 0;
    for (char line[256]; fgets(line, sizeof line, maps);)
        if (strncmp(line, label, strlen(label)) == 0)
            bytes += strtoul(line + strlen(label), NULL, 10) * KIB;
    fclose(maps);
    return bytes;
}

static void save_noise_and_keep_it(bool sparse)
{
    configure(true, sparse, 2);
    images[0].length = LARGEST;
    memcpy(images[0].device, noise, LARGEST);
    checkpoint(1);
}

static nlink_t count_threads(void)
{
    struct stat tasks;
    assert_int_equal(stat("/proc/self/task", &tasks), 0);
    return tasks.st_nlink - 2;
}

UNIT_TEST(kept_huge_pages_are_offered_back_only_when_the_workers_have_left)
{
    skip_if_emulated();
    save_noise_and_keep_it(false);

    struct event_boost summary;
    nlink_t without_workers = count_threads();
    boost_begin(DRIVER, -1);
    bring_back(&images[0]);
    while (count_threads() > without_workers) /* a worker leaves once it finds nothing to do */
        usleep(1000);
    size_t beside_workers = offered_bytes();
    boost_end(&summary);
    if (!summary.huge_pages)
        skip();
    assert_int_equal(beside_workers, 0);
    assert_true(offered_bytes() > LARGEST / 2);
}

UNIT_TEST(without_huge_pages_a_kept_buffer_is_offered_back_too)
{
    skip_if_emulated();
    assert_int_equal(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0);
    save_noise_and_keep_it(false);
    struct event_boost summary = restore(1);
    prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0);
    assert_false(summary.huge_pages);
    assert_true(offered_bytes() > LARGEST / 2);
}

static size_t resident_bytes(char *start, size_t length)
{
    static unsigned char pages[LARGEST / SMALL_PAGE];
    assert_int_equal(mincore(start, length, pages), 0);
    size_t resident = 0;
    for (size_t i = 0; i < length / PAGE; i++)
        resident += (pages[i] & 1) * PAGE;
    return resident;
}

UNIT_TEST(zeros_give_back_the_pages_of_a_kept_buffer)
{
    save_noise_and_keep_it(true);
    assert_int_equal(resident_bytes(images[0].staging, LARGEST), LARGEST);
    restore(1);

    memset(images[0].device, 0, LARGEST);
    struct mapping mapping = staging_of(LARGEST);
    struct event_boost summary;
    boost_begin(DRIVER, -1);
    images[0].staging = boost_map(&mapping);
    assert_true(boost_copy(images[0].staging, images[0].device, LARGEST));
    boost_end(&summary);
    assert_int_equal(summary.zero_bytes, LARGEST);
    assert_int_equal(resident_bytes(images[0].staging, LARGEST), 0);
    restore(1);
}

UNIT_TEST(a_sparse_copy_far_ahead_leaves_the_pages_before_it_absent)
{
    configure(false, true, 2);
    invent_memory(&images[0]);
    checkpoint(1); /* takes up any buffer that was kept */
    restore(1);

    struct mapping mapping = staging_of(LARGEST);
    struct event_boost summary;
    boost_begin(DRIVER, -1);
    char *staging = boost_map(&mapping);
    assert_true(boost_copy(staging + 8 * MIB, noise, MIB));
    assert_int_equal(resident_bytes(staging, 8 * MIB), 0);
    assert_true(boost_unmap(staging, LARGEST));
    boost_end(&summary);
}

UNIT_TEST(other_memory_and_other_drivers_are_left_alone)
{
    struct event_boost summary;
    struct mapping mapping = staging_of(MIB);
    configure(false, false, 2);
    assert_null(boost_map(&mapping));

    boost_begin(DRIVER, -1);
    assert_false(boost_copy(images[0].restored, noise, MIB));
    assert_false(boost_unmap(noise, MIB));
    boost_end(&summary);

    boost_begin("615.20", -1);
    assert_null(boost_map(&mapping));
    boost_end(&summary);
    assert_int_equal(summary.state, BOOST_UNKNOWN_DRIVER);
}

UNIT_TEST(without_room_the_driver_gets_its_own_answer_and_the_kept_memory)
{
    configure(true, false, 1);
    invent_memory(&images[0]);
    checkpoint(1);
    restore(1);

    struct event_boost summary;
    struct mapping mapping = staging_of(UINT64_C(1) << 50);
    boost_begin(DRIVER, -1);
    assert_null(boost_map(&mapping));
    boost_end(&summary);
    assert_int_equal(summary.state, BOOST_NO_MEMORY);
    assert_int_equal(summary.kept_bytes, 0);
}

UNIT_TEST(a_buffer_that_the_kernel_could_not_take_back_is_not_kept)
{
    save_noise_and_keep_it(false);
    char *staging = images[0].staging;
    if (syscall(SYS_mlock, staging, LARGEST) != 0) /* the sanitizers' own mlock does nothing */
        skip();
    assert_int_equal(restore(1).kept_bytes, 0);
    assert_false(is_mapped(staging));
}

UNIT_TEST(under_a_limit_on_address_space_nothing_is_kept)
{
    skip_if_emulated();
    struct rlimit before, limited;
    save_noise_and_keep_it(false);
    assert_int_equal(restore(1).kept_bytes, LARGEST);

    getrlimit(RLIMIT_AS, &before);
    limited = (struct rlimit){.rlim_cur = UINT64_C(1) << 60, .rlim_max = before.rlim_max};
    assert_int_equal(setrlimit(RLIMIT_AS, &limited), 0);
    checkpoint(1);
    uint64_t kept_bytes = restore(1).kept_bytes;
    setrlimit(RLIMIT_AS, &before);
    assert_int_equal(kept_bytes, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_survives_in_every_mode),
        cmocka_unit_test(a_buffer_is_kept_only_on_request),
        cmocka_unit_test(kept_huge_pages_are_offered_back_only_when_the_workers_have_left),
        cmocka_unit_test(without_huge_pages_a_kept_buffer_is_offered_back_too),
        cmocka_unit_test(zeros_give_back_the_pages_of_a_kept_buffer),
        cmocka_unit_test(a_sparse_copy_far_ahead_leaves_the_pages_before_it_absent),
        cmocka_unit_test(other_memory_and_other_drivers_are_left_alone),
        cmocka_unit_test(without_room_the_driver_gets_its_own_answer_and_the_kept_memory),
        cmocka_unit_test(a_buffer_that_the_kernel_could_not_take_back_is_not_kept),
        cmocka_unit_test(under_a_limit_on_address_space_nothing_is_kept),
    };
    return cmocka_run_group_tests(tests, make_noise, NULL);
}
