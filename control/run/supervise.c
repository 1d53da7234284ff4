/* The front and the init of run.h. Each starts one child, passes signals on, and reaps. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "control/run/announce.h"
#include "control/run/isolation.h"
#include "control/run/shelf.h"
#include "control/run/start.h"
#include "control/run/streams.h"

/* The value of a signal to the init: the terminal has sent it, and so to the whole group. */
#define TO_GROUP 1

static sigset_t passed_on(void)
{
    static const int ours[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS, SIGTTIN, SIGTTOU};
    sigset_t set;
    sigfillset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(ours); i++)
        sigdelset(&set, ours[i]);
    return set;
}

static bool asks_to_end(int number)
{
    struct sigaction callers;
    return (number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT) &&
           sigaction(number, NULL, &callers) == 0 && callers.sa_handler != SIG_IGN;
}

static _Noreturn void end_init(const struct run *run)
{
    if (run->is_isolated && shelf_is_unfinished(run->state->entry)) {
        isolation_reset();
        shelf_abandon(run->state->entry);
    }
    _exit(0);
}

static void ignore(int number G_GNUC_UNUSED)
{
}

/* `death` is the wait status of the last starter, or 0. */
static pid_t fork_starter(const struct run *run, int death)
{
    pid_t starter = fork();
    if (starter != 0)
        return starter;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* A failed write must not end it. Its children would inherit SIG_IGN, but no handler. */
    static const int of_writes[] = {SIGPIPE, SIGXFSZ};
    for (size_t i = 0; i < G_N_ELEMENTS(of_writes); i++)
        if (signal(of_writes[i], ignore) == SIG_IGN)
            signal(of_writes[i], SIG_IGN);
    sigprocmask(SIG_SETMASK, &run->signal_mask, NULL);
    starter_run(run, death);
    _exit(0);
}

/* A server that is being saved or restored has had no request, and so can simply go. */
static void pass_to_server(const struct run *run, const siginfo_t *signal)
{
    int number = signal->si_signo == SIGTSTP ? SIGSTOP : signal->si_signo;
    if (asks_to_end(number))
        run->state->is_told_to_end = true;
    pid_t server = run->state->server;
    if (server) {
        kill(signal->si_value.sival_int == TO_GROUP ? -server : server, number);
    } else if (asks_to_end(number)) {
        run->state->wait_status = W_EXITCODE(0, number);
        end_init(run);
    }
}

/* Returns the starter that is at work now, or 0. */
static pid_t reap(const struct run *run, pid_t starter, bool *may_retry)
{
    struct run_state *state = run->state;
    int status;
    for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        if (ended == state->server)
            state->wait_status = status;
        if (ended != starter)
            continue;
        starter = status != 0 && !state->is_announced && *may_retry ? fork_starter(run, status) : 0;
        *may_retry = false;
    }
    /* The server's entry gets its name from the starter, or later from the keeper. */
    static bool is_held;
    if (!starter && !is_held && *state->entry && !shelf_is_unfinished(state->entry))
        is_held = shelf_hold(state->entry) >= 0;
    return starter;
}

static void prepare_init(struct run *run)
{
    g_autoptr(GError) error = NULL;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (poll(&(struct pollfd){.fd = run->news}, 1, 0) > 0) /* the front has gone already */
        _exit(0);
    setsid();
    if (run->is_isolated && !isolation_begin(run, &error)) {
        g_strlcpy(run->state->obstacle, error->message, sizeof run->state->obstacle);
        _exit(0);
    }
    run->replica = run->is_isolated ? g_strdup(OWN_REPLICA)
                                    : g_strdup_printf("/proc/%d/fd/%d", getpid(),
                                                      memfd_create("replica", MFD_CLOEXEC));
    run->state->has_init = true;
}

static _Noreturn void be_init(struct run *run)
{
    prepare_init(run);
    sigset_t signals = passed_on();
    bool may_retry = true;
    pid_t starter = fork_starter(run, 0);
    while (starter > 0 ||
           (run->state->server && process_stat(run->state->server, &(struct process_stat){0}))) {
        siginfo_t signal;
        if (sigwaitinfo(&signals, &signal) == SIGCHLD)
            starter = reap(run, starter, &may_retry);
        else if (signal.si_code == SI_QUEUE)
            pass_to_server(run, &signal);
    }
    end_init(run);
}

/* Ctrl-Z stops us only where a shell can wake us again. */
static void pass_to_init(pid_t init, const struct signalfd_siginfo *signal)
{
    int number = signal->ssi_signo;
    bool is_for_group = signal->ssi_code == SI_KERNEL || number == SIGTSTP || number == SIGCONT;
    if (signal->ssi_pid == (uint32_t)getpid())
        return;
    sigqueue(init, number, (union sigval){is_for_group ? TO_GROUP : 0});
    if (number != SIGTSTP)
        return;
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
    pthread_sigmask(SIG_BLOCK, &stop, NULL);
    sigqueue(init, SIGCONT, (union sigval){TO_GROUP});
}

/* As a container's first process, we inherit its orphans too. */
static bool has_ended(pid_t init, int *status)
{
    pid_t ended;
    do
        ended = waitpid(-1, status, WNOHANG);
    while (ended > 0 && ended != init);
    return ended != 0;
}

static void be_front(const struct run *run, pid_t init, int news)
{
    sigset_t signals = passed_on();
    struct pollfd sources[] = {{signalfd(-1, &signals, SFD_CLOEXEC), POLLIN, 0}, {news, POLLIN, 0}};
    int status;
    while (!has_ended(init, &status)) {
        struct signalfd_siginfo signal;
        char line[PIPE_BUF] = "";
        if (poll(sources, G_N_ELEMENTS(sources), -1) <= 0)
            continue;
        if (sources[1].revents && read(news, line, sizeof line - 1) > 0)
            announce(&run->options, line);
        if (sources[0].revents && read(sources[0].fd, &signal, sizeof signal) > 0 &&
            signal.ssi_signo != SIGCHLD)
            pass_to_init(init, &signal);
    }
    if (WIFSIGNALED(status))
        run->state->wait_status = status;
    close(sources[0].fd);
}

/* fork() cannot make a pid namespace, and after unshare() we could start no thread. */
static pid_t fork_init(struct run *run)
{
    char *obstacle = run->state->obstacle;
    if (!*obstacle) {
        pid_t init = syscall(SYS_clone, CLONE_NEWPID | CLONE_NEWNS | SIGCHLD, 0, 0, 0, 0);
        if ((run->is_isolated = init >= 0))
            return init;
        g_snprintf(obstacle, sizeof run->state->obstacle,
                   "the server cannot get pids of its own (%s); run ckscope as root, with "
                   "CAP_SYS_ADMIN",
                   g_strerror(errno));
    }
    run->is_isolated = false;
    return fork();
}

static struct run run_new(const struct run_options *options)
{
    struct run run = {.options = *options, .began_ns = monotonic_ns()};
    run.state =
        mmap(NULL, sizeof *run.state, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    run.state->wait_status = W_EXITCODE(STATUS_FAILED, 0);
    run.spool = shelf_prepare(options->snapshots);
    int fd = find_needed_fd(options->command);
    if (fd >= 0)
        g_snprintf(run.state->obstacle, sizeof run.state->obstacle,
                   "the server inherits fd %d, which no snapshot can bring back; close it, as with "
                   "%d<&-",
                   fd, fd);

    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    run.open_files = files.rlim_cur;
    sigset_t signals = passed_on();
    sigprocmask(SIG_BLOCK, &signals, &run.signal_mask);
    run.on_child = signal(SIGCHLD, SIG_DFL);
    return run;
}

static bool supervise(struct run *run, int news, GError **error)
{
    struct relays *relays = relays_open(run->streams);
    pid_t init = fork_init(run);
    if (init == 0) {
        close(news);
        relays_leave(relays);
        be_init(run);
    }
    if (init < 0)
        return fail(error, "cannot start a process: %s", g_strerror(errno));
    if (run->is_isolated)
        relays_start(relays);
    be_front(run, init, news);
    announce_withdraw(&run->options);
    relays_finish(relays);
    return run->state->has_init || !run->is_isolated || !*run->state->obstacle ||
           supervise(run, news, error);
}

bool run_server(const struct run_options *options, int *wait_status, GError **error)
{
    int news[2];
    if (pipe2(news, O_CLOEXEC) != 0)
        return fail(error, "cannot make a pipe: %s", g_strerror(errno));
    struct run run = run_new(options);
    run.news = news[1];
    announce_withdraw(options);
    bool has_run = supervise(&run, news[0], error);
    *wait_status = run.state->wait_status;
    sigset_t fatal;
    sigemptyset(&fatal);
    if (WIFSIGNALED(*wait_status))
        sigaddset(&fatal, WTERMSIG(*wait_status));
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    g_free(run.spool);
    return has_run;
}
