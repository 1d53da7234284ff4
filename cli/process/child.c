#include "cli/process/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const int passed_on[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGABRT,
                                SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH};

/* The signal settings that we change in order to wait. The program must get the original ones. */
struct signal_state {
    sigset_t mask;
    sighandler_t on_child;
};

bool child_check(const char *program, GError **error)
{
    g_autofree char *path = g_find_program_in_path(program);
    if (path)
        return true;
    if (g_regex_match_simple("^\\w+=", program, G_REGEX_RAW, 0))
        return fail(error,
                    "cannot run '%s'; set variables before 'ckscope', or start COMMAND with 'env'",
                    program);
    if (strchr(program, ' ') && !g_file_test(program, G_FILE_TEST_EXISTS))
        return fail(error,
                    "cannot run '%s': there is no such program; give its arguments as words of "
                    "their own, outside the quotes",
                    program);
    if (!strchr(program, '/'))
        return fail(error, "cannot run '%s': it is not on the PATH", program);
    if (g_file_test(program, G_FILE_TEST_EXISTS))
        return fail(error, "cannot run '%s': it is not an executable file", program);
    return fail(error, "cannot run '%s': there is no such file", program);
}

static struct signal_state hold_signals(sigset_t *held)
{
    sigemptyset(held);
    sigaddset(held, SIGCHLD);
    for (size_t i = 0; i < G_N_ELEMENTS(passed_on); i++)
        sigaddset(held, passed_on[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(held, number);

    struct signal_state before = {.on_child = signal(SIGCHLD, SIG_DFL)};
    sigprocmask(SIG_BLOCK, held, &before.mask);
    return before;
}

static void restore_signals(const struct signal_state *before)
{
    signal(SIGCHLD, before->on_child);
    sigprocmask(SIG_SETMASK, &before->mask, NULL);
}

/*
 * Not g_spawn_async(), which would undo what `nohup` has arranged. On failure it returns -1 and
 * sets errno.
 */
static pid_t start(char **argv, char **environment, const struct signal_state *signals)
{
    int failure[2];
    if (pipe2(failure, O_CLOEXEC) != 0)
        return -1;
    pid_t child = fork();
    if (child == 0) {
        restore_signals(signals);
        execvpe(argv[0], argv, environment);
        G_GNUC_UNUSED ssize_t told = write(failure[1], &errno, sizeof errno);
        _exit(STATUS_FAILED);
    }

    int cause = errno;
    close(failure[1]);
    if (read(failure[0], &cause, sizeof cause) > 0) {
        waitpid(child, NULL, 0);
        child = -1;
    }
    close(failure[0]);
    errno = cause;
    return child;
}

/* child_check() has seen the program itself. */
static const char *describe_failure(int cause)
{
    return cause == ENOENT
               ? "its interpreter is missing; check its #! line, also for a Windows line end"
               : g_strerror(cause);
}

/*
 * SIGKILL cannot be caught, so a guard process kills the program when it sees us die.
 * PR_SET_PDEATHSIG would do the same, but CRIU would carry that into the restored server.
 */
static pid_t start_guard(pid_t child, const int lifeline[2])
{
    pid_t guard = fork();
    if (guard != 0)
        return guard;
    char nothing;
    close(lifeline[1]);
    if (read(lifeline[0], &nothing, 1) == 0)
        kill(child, SIGKILL);
    _exit(0);
}

static bool has_reached(pid_t child, const siginfo_t *signal)
{
    /* The terminal signals the whole process group, but hangs up on the session's leader alone. */
    if (signal->si_code == SI_KERNEL && signal->si_signo != SIGALRM)
        return getpgid(child) == getpgrp() &&
               !(signal->si_signo == SIGHUP && getsid(0) == getpid());
    return signal->si_pid == child;
}

/* As a container's first process, we inherit its orphans, whose pids CRIU may need back. */
static bool has_ended(pid_t child, int *status)
{
    pid_t ended;
    do
        ended = waitpid(getpid() == 1 ? -1 : child, status, WNOHANG);
    while (ended > 0 && ended != child);
    return ended != 0;
}

static int wait_and_pass_on(pid_t child, const sigset_t *held)
{
    int status = 0;
    while (!has_ended(child, &status)) {
        siginfo_t signal;
        if (sigwaitinfo(held, &signal) > 0 && signal.si_signo != SIGCHLD &&
            !has_reached(child, &signal))
            kill(child, signal.si_signo);
    }
    return status;
}

static int supervise(pid_t child, const sigset_t *held)
{
    int lifeline[2] = {-1, -1};
    pid_t guard = pipe2(lifeline, O_CLOEXEC) == 0 ? start_guard(child, lifeline) : -1;
    int status = wait_and_pass_on(child, held);
    if (guard > 0) {
        kill(guard, SIGKILL);
        waitpid(guard, NULL, 0);
    }
    close(lifeline[0]);
    close(lifeline[1]);

    /* A signal that came too late for the program is not meant for us. */
    while (sigtimedwait(held, NULL, &(struct timespec){0}) > 0)
        continue;
    return status;
}

bool child_run(char **argv, char **environment, pid_t *pid, int *wait_status, GError **error)
{
    sigset_t held;
    struct signal_state before = hold_signals(&held);
    pid_t child = *pid = start(argv, environment, &before);
    bool started =
        child > 0 || fail(error, "cannot run '%s': %s", argv[0], describe_failure(errno));
    if (started)
        *wait_status = supervise(child, &held);
    restore_signals(&before);
    return started;
}

void child_exit_alike(int wait_status)
{
    if (!WIFSIGNALED(wait_status))
        exit(WEXITSTATUS(wait_status));

    /* A core file of ours would overwrite the program's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    int number = WTERMSIG(wait_status);
    signal(number, SIG_DFL);
    raise(number);
    exit(128 + number);
}
