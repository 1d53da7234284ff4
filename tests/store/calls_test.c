/* Each system call of a cycle fails in turn: once, and then for good. No wrong byte comes back. */
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "preload/store/store.h"
#include "tests/store/driver.h"
#include "tests/store/failing_calls.h"
#include "tests/unit.h"

enum result {
    RIGHT_BYTES,
    KEPT_IN_MEMORY,
    REFUSED_AND_RETRIED,
    LEFT_TO_THE_DRIVER,
    WRONG,
    NO_SECCOMP,
};

static struct gpu gpu;
static struct failing_calls *plan; /* shared with the child */
static bool reuses;

static void arm(void)
{
    begin_operation();
    plan->is_armed = true;
}

static void disarm(void)
{
    end_operation();
    plan->is_armed = false;
}

static int cycle_under_plan(void)
{
    if (!failing_calls_start(plan))
        return NO_SECCOMP;
    if (reuses) {
        checkpoint(&gpu);
        restore(&gpu);
        gpu.memory[0]++;
    }

    arm();
    save(&gpu);
    disarm();
    if (!gpu.staging)
        return LEFT_TO_THE_DRIVER;
    bool is_in_memory = outcome.state == STORE_IN_MEMORY;
    if (store_has_lost_bytes())
        return WRONG;

    arm();
    bool is_ready = store_prepare_restore();
    if (is_ready)
        bring_back(&gpu);
    disarm();
    if (!is_ready && (outcome.state != STORE_REFUSED || !restore(&gpu)))
        return WRONG;
    if (!is_intact(&gpu))
        return WRONG;
    return !is_ready ? REFUSED_AND_RETRIED : is_in_memory ? KEPT_IN_MEMORY : RIGHT_BYTES;
}

static int run(enum folder_kind kind, struct failing_calls failure)
{
    *plan = failure;
    use_new_folder(kind, reuses, 2);
    int status = status_of_child(cycle_under_plan);
    remove_folder();
    return status;
}

static int some_error(uint64_t *seed, bool lasts)
{
    static const int errors[] = {EIO, ENOSPC, ENOMEM, EINVAL, EOPNOTSUPP, EACCES, EINTR};
    return errors[random_below(seed, sizeof errors / sizeof errors[0] - lasts)];
}

/* Only data that stays unreadable may end the host. */
static bool is_allowed(int status, const struct failing_calls *failure)
{
    bool is_read = failure->number == SYS_pread64;
    return status < WRONG || (status == STORE_ENDING_STATUS && failure->lasts && is_read);
}

static void fail_each_call(enum folder_kind kind, bool is_plain_file_system)
{
    struct failing_calls failure = {.number = -1, .is_plain_file_system = is_plain_file_system};
    gpu.length = 4 * MIB + 5;
    fill_with_data(&gpu, 0, gpu.length);
    int status = run(kind, failure);
    if (status == NO_SECCOMP)
        skip();
    assert_int_equal(status, RIGHT_BYTES);

    const struct failing_calls undisturbed = *plan;
    bool seen[256] = {false};
    uint64_t seed = 1;
    for (failure.number = 0; failure.number < SYSCALLS_MAX; failure.number++) {
        for (unsigned turn = 0; turn < 2 * undisturbed.counts[failure.number]; turn++) {
            failure.occurrence = turn / 2;
            failure.lasts = turn % 2;
            failure.error = some_error(&seed, failure.lasts);
            seen[status = run(kind, failure)] = true;
            if (!is_allowed(status, &failure))
                fail_msg("status %d when call %ld fails with %d at turn %u", status, failure.number,
                         failure.error, turn);
        }
    }
    assert_true(seen[KEPT_IN_MEMORY] && seen[REFUSED_AND_RETRIED]);
    assert_int_equal(seen[STORE_ENDING_STATUS], kind == ON_DISK);
}

UNIT_TEST(on_tmpfs)
{
    fail_each_call(ON_TMPFS, false);
}

UNIT_TEST(on_a_disk)
{
    fail_each_call(ON_DISK, false);
}

UNIT_TEST(with_reuse_on_a_disk_without_direct_io_or_nameless_files)
{
    reuses = true;
    fail_each_call(ON_DISK, true);
    reuses = false;
}

/* On tmpfs, older kernels give it up for any signal, such as a profiler's. */
UNIT_TEST(an_interrupted_fallocate_is_no_failure)
{
    gpu.length = 4 * MIB;
    fill_with_data(&gpu, 0, gpu.length);
    int status = run(ON_TMPFS, (struct failing_calls){.number = SYS_fallocate, .error = EINTR});
    if (status == NO_SECCOMP)
        skip();
    assert_int_equal(status, RIGHT_BYTES);
}

static int write_fails_late(void)
{
    if (!failing_calls_start(plan))
        return NO_SECCOMP;
    arm();
    save(&gpu);
    disarm();
    bool is_split = outcome.state == STORE_IN_MEMORY && outcome.problem == STORE_NO_ROOM &&
                    outcome.written_bytes > 0 && count_files() == 1 &&
                    outcome.written_bytes + outcome.memory_bytes == LARGEST;
    return is_split && restore(&gpu) && is_intact(&gpu) ? KEPT_IN_MEMORY : WRONG;
}

UNIT_TEST(a_disk_keeps_what_it_took_before_a_write_failed)
{
    gpu.length = LARGEST;
    fill_with_data(&gpu, 0, LARGEST);
    *plan = (struct failing_calls){.number = SYS_pwrite64, .occurrence = 2, .error = ENOSPC};
    use_new_folder(ON_DISK, false, 2);
    int status = status_of_child(write_fails_late);
    remove_folder();
    if (status == NO_SECCOMP)
        skip();
    assert_int_equal(status, KEPT_IN_MEMORY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_tmpfs),
        cmocka_unit_test(on_a_disk),
        cmocka_unit_test(with_reuse_on_a_disk_without_direct_io_or_nameless_files),
        cmocka_unit_test(an_interrupted_fallocate_is_no_failure),
        cmocka_unit_test(a_disk_keeps_what_it_took_before_a_write_failed),
    };
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
