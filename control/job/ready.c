#include "control/job/ready.h"

#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "control/job/http.h"
#include "control/server/process_end.h"

/* The shell's statuses. */
#define NOT_EXECUTABLE 126
#define NO_SUCH_COMMAND 127

#define URL "^\\s*(https?://|(localhost|[\\d.]+):\\d+(/\\S*)?\\s*$)"

/* A command or a URL, and how its last try went. */
struct attempt {
    struct job *job;
    const char *command;
    pid_t server;
    int64_t deadline;
    int status;
    char complaint[HTTP_COMPLAINT_SIZE]; /* the start of its stderr */
};

static struct attempt attempt_new(struct job *job, const char *command, pid_t server)
{
    return (struct attempt){job, command, server, monotonic_ns() + job->options.ready_timeout_ns,
                            .status = -1};
}

static bool may_go_on(void *data)
{
    const struct attempt *attempt = data;
    job_progress(attempt->job, attempt->command);
    return monotonic_ns() <= attempt->deadline && job_may_go_on(attempt->job, NULL) &&
           process_is_alive(attempt->server);
}

static void prepare_child(void *job)
{
    setpgid(0, 0);
    if (((struct job *)job)->options.hides_hooks)
        unshare(CLONE_NEWNS);
}

/* Waits a little for the child, and reads its stderr. `*stderr_pipe` becomes -1 at its end. */
static bool has_ended(pid_t child, int *stderr_pipe, struct attempt *attempt)
{
    bool is_over = waitpid(child, &attempt->status, WNOHANG) != 0;
    int64_t deadline = is_over ? 0 : monotonic_ns() + PROGRESS_INTERVAL_MS * NS_PER_MS;
    if (sleep_until_end(child, *stderr_pipe, deadline)) {
        char text[4096];
        ssize_t length = read(*stderr_pipe, text, sizeof text - 1);
        text[MAX(length, 0)] = '\0';
        g_strlcat(attempt->complaint, text, sizeof attempt->complaint);
        if (length == 0)
            *stderr_pipe = -1;
    }
    return is_over;
}

static bool try_command(struct attempt *attempt, GError **error)
{
    char **given = attempt->job->options.hook_environment;
    g_autofree char *pid = g_strdup_printf("%d", attempt->server);
    g_auto(GStrv) environment =
        g_environ_setenv(given ? g_strdupv(given) : g_get_environ(), "CKSCOPE_PID", pid, TRUE);
    const char *argv[] = {"/bin/sh", "-c", attempt->command, NULL};
    struct attempt this = *attempt;
    *this.complaint = '\0';
    pid_t child;
    int fd;
    if (!g_spawn_async_with_pipes(NULL, (char **)argv, environment,
                                  G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL,
                                  prepare_child, attempt->job, &child, NULL, NULL, &fd, error))
        return false;
    for (int stderr_pipe = fd; !has_ended(child, &stderr_pipe, &this);)
        if (!may_go_on(attempt))
            kill(-child, SIGKILL);
    close(fd);
    /* An attempt that we killed says less about the failure than the one before it. */
    if (!WIFSIGNALED(this.status))
        *attempt = this;
    return true;
}

static bool ready_is_url(const char *ready)
{
    return ready && g_regex_match_simple(URL, ready, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static http_get_function *load_http(const struct job_options *options)
{
    g_autofree char *path = g_build_filename(options->private_dir, HTTP_MODULE, NULL);
    void *module = dlopen(path, RTLD_LAZY);
    return module ? dlsym(module, "ckscope_http_get") : NULL;
}

void ready_prepare(const struct job_options *options)
{
    if (ready_is_url(options->ready))
        load_http(options);
}

static bool try_url(struct attempt *attempt, GError **error)
{
    http_get_function *get = load_http(&attempt->job->options);
    if (!get)
        return fail(error, "--ready cannot ask a URL: %s; install libcurl", dlerror());
    g_autofree char *url = g_strstrip(g_strdup(attempt->command));
    attempt->status = get(url, may_go_on, attempt, attempt->complaint) ? 0 : W_EXITCODE(1, 0);
    return true;
}

bool ready_is_taken(struct job *job)
{
    struct attempt attempt = attempt_new(job, job->options.ready, getpid());
    attempt.deadline = monotonic_ns() + NS_PER_S;
    return ready_is_url(attempt.command) && try_url(&attempt, NULL) && attempt.status == 0;
}

static bool give_up(struct attempt *last, const char *flag, const char *otherwise, GError **error)
{
    const struct job *job = last->job;
    g_autofree char *late = g_strdup_printf("did not succeed within %s",
                                            format_duration(job->options.ready_timeout_ns).text);
    const char *why = !job_may_go_on(job, NULL)         ? "was interrupted"
                      : monotonic_ns() > last->deadline ? late
                                                        : otherwise;
    g_strchomp(g_strdelimit(last->complaint, "\n", ' '));
    return fail(error, "the server runs as pid %d, but %s %s%s%s", last->server, flag, why,
                *last->complaint ? ": " : "", last->complaint);
}

bool hook_run(struct job *job, struct hook hook, pid_t server, GError **error)
{
    if (!hook.command)
        return true;
    if (job->trace)
        job_trace_stage(job->trace, hook.stage);
    struct attempt attempt = attempt_new(job, hook.command, server);
    return try_command(&attempt, error) &&
           (attempt.status == 0 || give_up(&attempt, hook.flag, "failed", error));
}

bool ready_poll(struct job *job, pid_t server, GError **error)
{
    int64_t start = monotonic_ns();
    struct attempt last = attempt_new(job, job->options.ready, server);
    while ((ready_is_url(last.command) ? try_url : try_command)(&last, error)) {
        if (last.status == 0)
            return true;
        if (!process_is_alive(server))
            return fail(error, "the server, pid %d, ended before --ready succeeded", server);
        bool cannot_run = WIFEXITED(last.status) && (WEXITSTATUS(last.status) == NOT_EXECUTABLE ||
                                                     WEXITSTATUS(last.status) == NO_SUCH_COMMAND);
        if (cannot_run || !may_go_on(&last))
            return give_up(&last, "--ready", "cannot be run", error);
        /* A fiftieth of the time so far: precise at first, and no load on a slow server. */
        g_usleep(MIN((monotonic_ns() - start) / 50, PROGRESS_INTERVAL_MS * NS_PER_MS) / NS_PER_US);
    }
    return false;
}

bool ready_await(struct job *job, GError **error)
{
    pid_t server = job->server->root.pid;
    if (!hook_run(job, AFTER_RESTORE(job->options.after_restore), server, error))
        return false;
    if (!job->options.ready)
        return true;
    job_trace_stage(job->trace, STAGE_READY);
    return ready_poll(job, server, error);
}
