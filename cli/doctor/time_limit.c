/* Even a look at /proc can wait for good, when the process is stuck in the kernel. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/doctor/checks.h"
#include "cli/doctor/verdict.h"
#include "common/clock.h"
#include "control/server/process_end.h"

bool run_with_time_limit(void (*check)(void), unsigned seconds)
{
    fflush(stdout);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, there would be no status to wait for */
    pid_t child = fork();
    if (child < 0)
        return false;
    if (child == 0) {
        unsigned before = verdict_problem_count();
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        check();
        _exit((int)(verdict_problem_count() - before));
    }

    int status = 0;
    int64_t deadline = monotonic_ns() + seconds * NS_PER_S;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (monotonic_ns() > deadline) {
            kill(child, SIGKILL); /* and no wait, since SIGKILL may not end it either */
            return false;
        }
        sleep_until_end(child, -1, deadline);
    }
    verdict_add_problems(WEXITSTATUS(status));
    return WIFEXITED(status);
}
