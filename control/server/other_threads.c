#include "control/server/other_threads.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/sysfile.h"
#include "control/server/process.h"

#define LONGEST_STANDSTILL_S 1

/* A rank that calls exec waits for the holder, whose next PTRACE_SEIZE waits for that exec. */
#define LONGEST_STOPPING_MS 1000

/* A stopped thread may hold a lock that the driver's thread needs, such as one of malloc's. */
static void wait_while_driver_works(pid_t pid)
{
    pid_t driver = process_driver_thread_id(pid);
    char before[STAT_SIZE], now[STAT_SIZE] = "";
    do {
        memcpy(before, now, sizeof now);
        sysfile_read(now, sizeof now, "/proc/%d/task/%d/stat", pid, driver);
    } while (strcmp(before, now) != 0 && sleep(LONGEST_STANDSTILL_S) == 0);
}

/*
 * No stop is waited for: an interrupted thread runs no more of its own code, and waitpid() would
 * take from it a signal that it was about to get.
 */
static _Noreturn void hold(pid_t pid, int has_stopped_all)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const GArray *threads = process_other_threads(pid);
    for (guint i = 0; i < threads->len; i++)
        if (ptrace(PTRACE_SEIZE, g_array_index(threads, pid_t, i), NULL, NULL) == 0)
            ptrace(PTRACE_INTERRUPT, g_array_index(threads, pid_t, i), NULL, NULL);
    close(has_stopped_all);
    wait_while_driver_works(pid);
    _exit(0);
}

pid_t other_threads_stop(pid_t pid)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return -1;
    pid_t holder = fork();
    if (holder == 0)
        hold(pid, ends[1]);
    close(ends[1]);
    struct pollfd has_stopped_all = {.fd = ends[0], .events = POLLIN};
    bool is_in_time = TEMP_FAILURE_RETRY(poll(&has_stopped_all, 1, LONGEST_STOPPING_MS)) > 0;
    close(ends[0]);
    if (is_in_time)
        return holder;
    other_threads_release(holder);
    return -1;
}

void other_threads_release(pid_t holder)
{
    if (holder > 0 && kill(holder, SIGKILL) == 0)
        (void)TEMP_FAILURE_RETRY(waitpid(holder, NULL, 0));
}
