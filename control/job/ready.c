#include "control/job/ready.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"

/* The shell's statuses. */
#define NOT_EXECUTABLE 126
#define NO_SUCH_COMMAND 127

struct attempt {
    int status;
    char complaint[256]; /* the start of its stderr */
};

static void leave_group(void *unused G_GNUC_UNUSED)
{
    setpgid(0, 0);
}

/* Waits on the child's stderr, whose closing shows its end sooner than polling would. */
static bool has_ended(pid_t child, struct pollfd *stderr_pipe, struct attempt *attempt)
{
    char text[4096];
    if (stderr_pipe->fd < 0) {
        g_usleep(200);
    } else if (poll(stderr_pipe, 1, PROGRESS_INTERVAL_MS) > 0) {
        ssize_t length = read(stderr_pipe->fd, text, sizeof text - 1);
        text[MAX(length, 0)] = '\0';
        g_strlcat(attempt->complaint, text, sizeof attempt->complaint);
        if (length == 0)
            stderr_pipe->fd = -1;
    }
    return waitpid(child, &attempt->status, WNOHANG) != 0;
}

static bool try_once(struct job *job, char **environment, int64_t deadline, struct attempt *attempt,
                     GError **error)
{
    const char *argv[] = {"/bin/sh", "-c", job->options.ready, NULL};
    struct attempt this = {.status = -1};
    pid_t child;
    int fd;
    if (!g_spawn_async_with_pipes(NULL, (char **)argv, environment,
                                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
                                  leave_group, NULL, &child, NULL, NULL, &fd, error))
        return false;
    for (struct pollfd stderr_pipe = {fd, POLLIN, 0}; !has_ended(child, &stderr_pipe, &this);) {
        job_progress(job, job->options.ready);
        if (monotonic_ns() > deadline || !job_may_go_on(job, NULL))
            kill(-child, SIGKILL);
    }
    close(fd);
    /* An attempt that we killed says less about the failure than the one before it. */
    if (!WIFSIGNALED(this.status))
        *attempt = this;
    return true;
}

static bool give_up(const struct job *job, struct attempt *last, const char *why, GError **error)
{
    g_strchomp(g_strdelimit(last->complaint, "\n", ' '));
    return fail(error, "the server runs as pid %d, but --ready %s%s%s", job->server->root.pid, why,
                *last->complaint ? ": " : "", last->complaint);
}

bool ready_await(struct job *job, GError **error)
{
    if (!job->options.ready)
        return true;
    tracer_stage(job->tracer, STAGE_READY);
    g_autofree char *pid = g_strdup_printf("%d", job->server->root.pid);
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "CKSCOPE_PID", pid, TRUE);
    g_autofree char *late = g_strdup_printf("did not succeed within %s",
                                            format_duration(job->options.ready_timeout_ns).text);
    int64_t start = monotonic_ns(), deadline = start + job->options.ready_timeout_ns;
    struct attempt last = {.status = -1};

    while (try_once(job, environment, deadline, &last, error)) {
        if (last.status == 0)
            return true;
        if (WIFEXITED(last.status) && (WEXITSTATUS(last.status) == NOT_EXECUTABLE ||
                                       WEXITSTATUS(last.status) == NO_SUCH_COMMAND))
            return give_up(job, &last, "cannot be run", error);
        if (!process_is_alive(job->server->root.pid))
            return fail(error, "the server, pid %s, ended before --ready succeeded", pid);
        if (!job_may_go_on(job, NULL))
            return give_up(job, &last, "was interrupted", error);
        if (monotonic_ns() > deadline)
            return give_up(job, &last, late, error);
        /* A fiftieth of the time so far: precise at first, and no load on a slow server. */
        g_usleep(MIN((monotonic_ns() - start) / 50, PROGRESS_INTERVAL_MS * NS_PER_MS) / NS_PER_US);
    }
    return false;
}
