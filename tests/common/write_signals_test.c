#include "common/write_signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/unit.h"

/* Raises both signals, and returns the errno of the second call. */
static int fail_twice(void)
{
    int ends[2], file = memfd_create("limited", 0);
    assert_int_equal(pipe(ends), 0);
    close(ends[0]);
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1, before.rlim_max});
    long results;
    WITHOUT_WRITE_SIGNALS(results = write(ends[1], "", 1), results += ftruncate(file, 2));
    int error = errno;
    setrlimit(RLIMIT_FSIZE, &before);
    assert_int_equal(results, -2);
    return error;
}

UNIT_TEST(the_calls_fail_and_the_process_lives)
{
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    assert_int_equal(fail_twice(), EFBIG);
    sigset_t mask;
    sigprocmask(SIG_BLOCK, NULL, &mask);
    assert_false(sigismember(&mask, SIGPIPE) || sigismember(&mask, SIGXFSZ));
}

UNIT_TEST(a_signal_that_the_host_has_pending_stays)
{
    sigset_t all, pending;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    raise(SIGPIPE);
    fail_twice();
    sigpending(&pending);
    assert_true(sigismember(&pending, SIGPIPE));
    assert_false(sigismember(&pending, SIGXFSZ));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_calls_fail_and_the_process_lives),
        cmocka_unit_test(a_signal_that_the_host_has_pending_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
