/* What the host may be, or do, while the store works. Each case runs in a child. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "preload/store/store.h"
#include "tests/store/driver.h"
#include "tests/unit.h"

#define NOBODY 65534
#define LOW_FDS 256

static struct gpu gpu;
static const char *folder;

static void expect_success(int (*function)(void), bool reuse, size_t files_left)
{
    for (enum folder_kind kind = ON_TMPFS; kind <= ON_DISK; kind++) {
        folder = use_new_folder(kind, reuse, 2);
        int status = status_of_child(function);
        chmod(folder, 0700);
        size_t files = count_files();
        remove_folder();
        assert_int_equal(status, 0);
        assert_int_equal(files, files_left);
    }
}

static int cycle_in_a_drop_box(void)
{
    assert_int_equal(chmod(folder, 0333), 0);
    assert_true(geteuid() != 0 || setuid(NOBODY) == 0);
    checkpoint(&gpu);
    return !(outcome.state == STORE_STORED && restore(&gpu) && is_intact(&gpu));
}

UNIT_TEST(the_folder_need_not_be_readable)
{
    expect_success(cycle_in_a_drop_box, false, 1);
}

/* As a child that is frozen, or has not yet run, when the checkpoint ends. */
static int cycle_beside_a_child_with_the_fd(void)
{
    begin_operation();
    save(&gpu);
    pid_t child = fork();
    if (child == 0)
        _exit(pause());
    assert_true(child > 0);
    end_operation();
    bool is_restored = restore(&gpu) && is_intact(&gpu);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return !is_restored;
}

UNIT_TEST(a_child_does_not_keep_the_lease)
{
    expect_success(cycle_beside_a_child_with_the_fd, false, 1);
}

/* As a shell or a server does with the numbers that it takes to be free. */
static void take_low_fds(void)
{
    int own = memfd_create("host", 0);
    for (int fd = STDERR_FILENO + 1; fd < LOW_FDS; fd++)
        assert_int_equal(dup2(own, fd), fd);
}

/* Each must still be open, and its file empty. */
static void check_and_close_low_fds(void)
{
    for (int fd = STDERR_FILENO + 1; fd < LOW_FDS; fd++) {
        assert_int_equal(lseek(fd, 0, SEEK_END), 0);
        close(fd);
    }
}

static int cycle_while_the_host_takes_fds(void)
{
    begin_operation();
    map_staging(&gpu);
    take_low_fds();
    copy_range(&gpu, gpu.staging, gpu.memory, gpu.length);
    end_operation();
    check_and_close_low_fds();
    assert_int_equal(outcome.state, STORE_STORED);

    begin_operation();
    assert_true(store_prepare_restore());
    take_low_fds();
    bring_back(&gpu);
    end_operation();
    check_and_close_low_fds();
    return !is_intact(&gpu);
}

UNIT_TEST(a_dup2_in_mid_operation_harms_neither_the_host_nor_the_store)
{
    expect_success(cycle_while_the_host_takes_fds, false, 1);
}

static void *save_while_cancelled(void *context)
{
    pthread_cancel(pthread_self());
    return save(context);
}

static int cycle_with_a_cancelled_thread(void)
{
    pthread_t thread;
    void *result;
    begin_operation();
    assert_int_equal(pthread_create(&thread, NULL, save_while_cancelled, &gpu), 0);
    pthread_join(thread, &result);
    assert_null(result);
    end_operation();
    return !(restore(&gpu) && is_intact(&gpu));
}

UNIT_TEST(mapping_and_copying_are_no_cancellation_points)
{
    expect_success(cycle_with_a_cancelled_thread, false, 1);
}

static int exit_in_the_second_checkpoint(void)
{
    checkpoint(&gpu);
    restore(&gpu);
    begin_operation();
    save(&gpu);
    exit(0);
}

UNIT_TEST(reuse_removes_a_half_written_file_at_exit)
{
    expect_success(exit_in_the_second_checkpoint, true, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_folder_need_not_be_readable),
        cmocka_unit_test(a_child_does_not_keep_the_lease),
        cmocka_unit_test(a_dup2_in_mid_operation_harms_neither_the_host_nor_the_store),
        cmocka_unit_test(mapping_and_copying_are_no_cancellation_points),
        cmocka_unit_test(reuse_removes_a_half_written_file_at_exit),
    };
    invent_memory(&gpu, 5 * MIB);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
