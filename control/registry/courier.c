#include "control/registry/courier.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/server/pids.h"

#define NEWS_FD 3

/* A push by `run` has the cores that the server leaves. */
#define BACKGROUND_NICENESS 10

static _Noreturn void carry_out(struct transfer transfer, const char *module_path,
                                const char *function, pid_t parent)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(0);
    transfer.news = dup2(transfer.news, NEWS_FD);
    fcntl(NEWS_FD, F_SETFD, FD_CLOEXEC);
    closefrom(NEWS_FD + 1);
    if (transfer.request.is_in_background)
        (void)!nice(BACKGROUND_NICENESS);

    void *module = dlopen(module_path, RTLD_LAZY);
    transfer_function *run = module ? dlsym(module, function) : NULL;
    if (run)
        run(&transfer);
    g_snprintf(transfer.state->failure, sizeof transfer.state->failure,
               "a registry needs libcurl, libzstd and OpenSSL's libcrypto: %s", dlerror());
    transfer.state->has_failed = true;
    _exit(0);
}

bool courier_start(struct courier *courier, const struct job *job, struct transfer_request request,
                   struct job_trace_start start, GError **error)
{
    g_autofree char *module = g_build_filename(job->options.private_dir, REGISTRY_MODULE, NULL);
    struct transfer_state *state =
        mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int ends[2];
    if (state == MAP_FAILED || pipe2(ends, O_CLOEXEC) != 0)
        return fail(error, "cannot start a transfer: %s", g_strerror(errno));
    request.timeout_ns = job->options.timeout_ns;
    *courier = (struct courier){{request, state, ends[0]}, start, .stage = ""};
    /* The server's pids are not known yet, and the transfer's threads must not take them. */
    if (start.command == TRANSITION_RESTORE)
        courier->last_pid = pids_leave_low_ones();
    pid_t parent = getpid();
    if ((courier->pid = fork()) == 0)
        carry_out((struct transfer){request, state, ends[1]}, module,
                  start.command == TRANSITION_PUSH ? "ckscope_push" : "ckscope_pull", parent);
    bool is_started =
        courier->pid > 0 || fail(error, "cannot start a process: %s", g_strerror(errno));
    close(ends[1]);
    return is_started;
}

void courier_stop(struct courier *courier)
{
    if (courier->transfer.news < 0)
        return;
    if (courier->pid > 0) {
        kill(courier->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(courier->pid, NULL, 0));
    }
    close(courier->transfer.news);
    courier->transfer.news = -1;
}

static bool take_news(struct courier *courier, int wait_ms, struct transfer_news *news)
{
    struct pollfd pipe = {courier->transfer.news, POLLIN, 0};
    if (pipe.fd < 0 || poll(&pipe, 1, wait_ms) <= 0)
        return false;
    if (read(pipe.fd, news, sizeof *news) != sizeof *news) {
        courier_stop(courier);
        return false;
    }
    if (*news->stage)
        courier->stage = g_intern_string(news->stage);
    return true;
}

static void catch_up(struct courier *courier)
{
    for (struct transfer_news news; take_news(courier, 0, &news);)
        continue;
}

static bool stop_if_interrupted(struct courier *courier, const struct job *job)
{
    if (courier->transfer.news < 0 || !job->options.observer.is_interrupted())
        return false;
    courier->is_interrupted = true;
    courier_stop(courier);
    return true;
}

static char *describe(const struct courier *courier)
{
    const struct transfer_state *state = courier->transfer.state;
    uint64_t total_bytes = state->total_bytes;
    if (!total_bytes)
        return g_strdup(courier->stage);
    return g_strdup_printf("%s: %s of %s", courier->stage, format_bytes(state->done_bytes).text,
                           format_bytes(total_bytes).text);
}

char *courier_progress(struct courier *courier, const struct job *job)
{
    catch_up(courier);
    stop_if_interrupted(courier, job);
    return courier->transfer.news < 0 ? NULL : describe(courier);
}

static bool has_not_failed(const struct courier *courier, const atomic_bool *goal, GError **error)
{
    const struct transfer_state *state = courier->transfer.state;
    if (*goal || (courier->transfer.news >= 0 && !state->has_failed))
        return true;
    if (!state->has_failed)
        return fail(error,
                    courier->is_interrupted ? "interrupted" : "the transfer's process was killed");
    g_set_error_literal(error, state->fault ? TRANSFER_ERROR : CKSCOPE_ERROR,
                        state->fault ? (int)state->fault : STATUS_FAILED, state->failure);
    return false;
}

bool courier_is_well(struct courier *courier, const atomic_bool *goal, GError **error)
{
    catch_up(courier);
    return has_not_failed(courier, goal, error);
}

static bool trace(const struct courier *courier, struct job *job, const struct transfer_news *news,
                  GError **error)
{
    if (job->trace)
        job_trace_set_bytes(job->trace, news->bytes);
    if (!*news->stage || job->options.only_checks)
        return true;
    if (!job->trace && !job_begin_transition(job, courier->start, error))
        return false;
    job_trace_stage(job->trace, courier->stage);
    return true;
}

/* `traced` is the job, or NULL. The goal counts once the news before it has been read. */
static bool wait_for(struct courier *courier, const struct job *job, struct job *traced,
                     const atomic_bool *goal, GError **error)
{
    for (;;) {
        bool is_reached = *goal;
        struct transfer_news news;
        if (take_news(courier, is_reached ? 0 : PROGRESS_INTERVAL_MS, &news)) {
            if (traced && !trace(courier, traced, &news, error))
                return false;
        } else if (is_reached || courier->transfer.news < 0) {
            return has_not_failed(courier, goal, error);
        } else if (!stop_if_interrupted(courier, job)) {
            g_autofree char *line = describe(courier);
            job->options.observer.progress(line);
        }
    }
}

bool courier_follow(struct courier *courier, struct job *job, const atomic_bool *goal,
                    GError **error)
{
    return wait_for(courier, job, job, goal, error);
}

bool courier_await(struct courier *courier, const struct job *job, const atomic_bool *goal,
                   GError **error)
{
    return wait_for(courier, job, NULL, goal, error);
}

void courier_trace_figures(const struct courier *courier, const struct job *job)
{
    const struct transfer_state *state = courier->transfer.state;
    if (!job->trace || !state)
        return;
    struct event_transfer figures = state->is_whole ? state->figures : (struct event_transfer){0};
    figures.sent_bytes = state->sent_bytes;
    figures.received_bytes = state->received_bytes;
    figures.digest = state->is_whole ? state->digest : "";
    job_trace_note_transfer(job->trace, figures);
}

void courier_clear(struct courier *courier)
{
    if (!courier->transfer.state)
        return;
    courier_stop(courier);
    pids_go_back_to(courier->last_pid);
    munmap(g_steal_pointer(&courier->transfer.state), sizeof(struct transfer_state));
}
