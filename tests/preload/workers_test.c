/* How many workers there are, and what they look like from outside. */
#include "preload/workers/workers.h"

#include <glob.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/sysfile.h"
#include "preload/workers/ranks.h"
#include "preload/workers/thread.h"
#include "tests/unit.h"

static unsigned fair_size(int cpus, unsigned on_cpus, int64_t quota_milli, unsigned on_quota)
{
    return workers_fair_threads(&(struct workers_limits){cpus, on_cpus, quota_milli, on_quota});
}

UNIT_TEST(the_size_follows_cpus_quota_and_ranks)
{
    assert_int_equal(fair_size(2, 1, -1, 1), 2);
    assert_int_equal(fair_size(192, 1, -1, 1), 16);
    assert_int_equal(fair_size(16, 4, -1, 4), 4);
    assert_int_equal(fair_size(192, 8, 4500, 1), 4);
    assert_int_equal(fair_size(192, 2, 8000, 2), 4);
    assert_int_equal(fair_size(2, 8, 500, 1), 1);
}

static pid_t start_rank(uint32_t cpus, uint32_t quota)
{
    int ready[2];
    char byte;
    assert_int_equal(pipe(ready), 0);
    pid_t pid = fork();
    if (pid == 0) {
        ranks_leave();
        ranks_join(cpus, quota);
        close(ready[1]);
        alarm(60);
        pause();
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &byte, 1), 0);
    close(ready[0]);
    return pid;
}

UNIT_TEST(ranks_count_those_that_share_and_forget_the_dead)
{
    uint32_t ours = getpid(), other = ~ours;
    ranks_use_file("/proc/self/exe");
    ranks_join(ours, ours);
    pid_t ranks[] = {start_rank(ours, ours), start_rank(ours, other), start_rank(other, other)};
    assert_int_equal(ranks_sharing(RANKS_CPUS), 3);
    assert_int_equal(ranks_sharing(RANKS_QUOTA), 2);

    for (size_t i = 0; i < sizeof ranks / sizeof ranks[0]; i++) {
        kill(ranks[i], SIGKILL);
        waitpid(ranks[i], NULL, 0);
    }
    assert_int_equal(ranks_sharing(RANKS_CPUS), 1);
    ranks_leave();
}

UNIT_TEST(the_ranks_fd_never_takes_the_place_of_a_closed_stream)
{
    int input = dup(STDIN_FILENO);
    close(STDIN_FILENO);
    ranks_use_file("/proc/self/exe");
    ranks_join(0, 0);
    assert_true(ranks_fd() > STDERR_FILENO);
    ranks_leave();
    dup2(input, STDIN_FILENO);
    close(input);
}

static atomic_uint workers_seen;

static bool check_in(unsigned worker)
{
    workers_seen |= 1U << worker;
    return true;
}

static size_t threads_with(const char *line)
{
    glob_t threads;
    size_t count = 0;
    assert_int_equal(glob("/proc/self/task/*/status", 0, NULL, &threads), 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        char status[4096];
        sysfile_read(status, sizeof status, "%s", threads.gl_pathv[i]);
        count += strstr(status, line) != NULL;
    }
    globfree(&threads);
    return count;
}

UNIT_TEST(workers_have_a_name_block_signals_and_are_gone_afterwards)
{
    skip_if_emulated();
    workers_begin(4, -1, check_in);
    workers_adjust();
    while (workers_seen != 7)
        sched_yield();
    assert_int_equal(threads_with("Name:\t" THREAD_NAME "\n"), 3);
    assert_int_equal(threads_with("SigBlk:\tfffffffffffbfeff"), 3);

    assert_int_equal(workers_end().threads, 4);
    assert_int_equal(threads_with("Name:"), 1);
}

static bool no_idle_task(unsigned worker)
{
    (void)worker;
    return false;
}

UNIT_TEST(idle_workers_leave_and_come_back_when_needed)
{
    skip_if_emulated();
    assert_int_equal(pool_resize(2, no_idle_task, NULL), 2);
    while (threads_with("Name:") > 1)
        sched_yield();

    workers_seen = 0;
    assert_int_equal(pool_resize(2, check_in, NULL), 2);
    while (workers_seen != 3)
        sched_yield();
    pool_stop();
}

static void *start_two_workers(void *unused)
{
    pool_resize(2, check_in, NULL);
    return unused;
}

UNIT_TEST(workers_outlive_the_storage_of_the_thread_that_started_them)
{
    const size_t size = 4 * MIB;
    void *stack = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_attr_t attributes;
    pthread_t starter;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, size);
    assert_int_equal(pthread_create(&starter, &attributes, start_two_workers, NULL), 0);
    pthread_join(starter, NULL);
    pthread_attr_destroy(&attributes);
    assert_int_equal(mprotect(stack, size, PROT_NONE), 0);

    workers_seen = 0;
    while (workers_seen != 3)
        sched_yield();
    pool_stop();
    munmap(stack, size);
}

static void count_slice(void *context, size_t slice)
{
    *(size_t *)context += slice + 1;
}

UNIT_TEST(where_no_thread_can_be_had_the_caller_works_alone)
{
    pid_t pid = fork();
    if (pid == 0) {
        const uid_t nobody = 65534; /* root has no limit */
        if ((getuid() == 0 && setuid(nobody) != 0) || setrlimit(RLIMIT_NPROC, &(struct rlimit){0}))
            _exit(2);
        size_t sum = 0;
        workers_begin(4, -1, check_in);
        workers_adjust();
        pool_run(count_slice, &sum, 10);
        _exit(sum == 55 && workers_end().threads == 1 ? 0 : 1);
    }
    int status;
    waitpid(pid, &status, 0);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_size_follows_cpus_quota_and_ranks),
        cmocka_unit_test(ranks_count_those_that_share_and_forget_the_dead),
        cmocka_unit_test(the_ranks_fd_never_takes_the_place_of_a_closed_stream),
        cmocka_unit_test(workers_have_a_name_block_signals_and_are_gone_afterwards),
        cmocka_unit_test(idle_workers_leave_and_come_back_when_needed),
        cmocka_unit_test(workers_outlive_the_storage_of_the_thread_that_started_them),
        cmocka_unit_test(where_no_thread_can_be_had_the_caller_works_alone),
    };
    alarm(120); /* some of these wait for a thread */
    return cmocka_run_group_tests(tests, NULL, NULL);
}
