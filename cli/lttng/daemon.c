#include "cli/lttng/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <lttng/lttng.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/lttng/timeouts.h"
#include "common/clock.h"
#include "control/files/scratch.h"
#include "control/server/process_end.h"

#define ROOT_RUN_DIR "/var/run/lttng"
#define PID_FILE "ckscope-sessiond.pid"
#define MOST_FILES 65535
#define LONGEST_HOME 75 /* LTTng's sockets below it must fit a sockaddr_un */

/* Root can only have the machine's daemon, so all of root's recordings share one pid file. */
static char *pid_file(const struct daemon *daemon)
{
    return g_build_filename(geteuid() == 0 ? ROOT_RUN_DIR : daemon->home, PID_FILE, NULL);
}

/* Only a daemon that a recording started has our pid file among its arguments. */
static bool runs_for_us(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    g_autofree char *arguments = NULL;
    gsize size = 0;
    return g_file_get_contents(path, &arguments, &size, NULL) &&
           memmem(arguments, size, PID_FILE, strlen(PID_FILE));
}

static pid_t started_daemon(const struct daemon *daemon)
{
    g_autofree char *path = pid_file(daemon);
    g_autofree char *text = NULL;
    pid_t pid = g_file_get_contents(path, &text, NULL, NULL) ? (pid_t)strtol(text, NULL, 10) : 0;
    return pid > 0 && runs_for_us(pid) ? pid : 0;
}

static void stop(pid_t pid)
{
    kill(pid, SIGTERM);
    int64_t deadline = monotonic_ns() + DAEMON_TIMEOUT_S * NS_PER_S;
    while (runs_for_us(pid) && monotonic_ns() < deadline)
        sleep_until_end(pid, -1, deadline);
    if (runs_for_us(pid))
        kill(-pid, SIGKILL);
    waitpid(pid, NULL, 0);
}

static void prepare_process(void *daemon)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setsid();

    /* The consumer needs several fds for each CPU, and raises its limit itself only as root. */
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = MIN(files.rlim_max, MOST_FILES);
    setrlimit(RLIMIT_NOFILE, &files);

    if (((struct daemon *)daemon)->private)
        prctl(PR_SET_PDEATHSIG, SIGTERM);
}

/* Whether the daemon said that it is ready, rather than ended or kept silent. */
static bool becomes_ready(pid_t pid)
{
    sigset_t news;
    sigemptyset(&news);
    sigaddset(&news, SIGUSR1);
    sigaddset(&news, SIGCHLD);
    siginfo_t signal;
    while (sigtimedwait(&news, &signal, &(struct timespec){.tv_sec = DAEMON_TIMEOUT_S}) > 0) {
        if (signal.si_pid == pid)
            return signal.si_signo == SIGUSR1;
    }
    return false;
}

static bool explain_failed_start(const char *log_path, GError **error)
{
    g_autofree char *log = NULL;
    g_file_get_contents(log_path, &log, NULL, NULL);
    if (log)
        log[strcspn(log, "\n")] = '\0';
    return fail(error, "lttng-sessiond did not start (%s); run it by hand to see why",
                log && *log ? log : "it gave no reason");
}

static bool start(struct daemon *daemon, const char *sessiond, GError **error)
{
    if (!*sessiond)
        return fail(error, "lttng-sessiond is not on the PATH; install lttng-tools");

    /* --load names a folder without sessions, or the daemon would load the machine's saved ones. */
    g_autofree char *pid_path = pid_file(daemon);
    const char *argv[] = {sessiond, "--no-kernel", "--sig-parent", "--pidfile",
                          pid_path, "--load",      daemon->home,   NULL};
    g_autofree char *log_path = g_build_filename(daemon->home, "log", NULL);
    int log = open(log_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    pid_t pid = 0;
    bool spawned = g_spawn_async_with_fds("/", (char **)argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD,
                                          prepare_process, daemon, &pid, -1, -1, log, error);
    close(log);
    if (!spawned || becomes_ready(pid))
        return spawned;
    kill(-pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return explain_failed_start(log_path, error);
}

static bool take_lock(void *daemon)
{
    return flock(((struct daemon *)daemon)->lock, LOCK_EX | LOCK_NB) == 0;
}

/* Root's recordings take turns to start, join and stop the shared daemon. */
static bool lock(struct daemon *daemon, GError **error)
{
    if (geteuid() != 0)
        return true;
    mkdir(ROOT_RUN_DIR, 0755);
    if (daemon->lock < 0)
        daemon->lock = open(ROOT_RUN_DIR, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (daemon->lock < 0)
        return fail(error, "LTTng cannot use " ROOT_RUN_DIR " (%s); make it writable",
                    g_strerror(errno));
    return wait_until(take_lock, daemon, 3 * DAEMON_TIMEOUT_S) ||
           fail(error, "another recording keeps " ROOT_RUN_DIR " locked; try again");
}

void daemon_unlock(struct daemon *daemon)
{
    if (daemon->lock >= 0)
        flock(daemon->lock, LOCK_UN);
}

static bool count_sessions(void *count, GError **error)
{
    struct lttng_session *sessions = NULL;
    int result = lttng_list_sessions(&sessions);
    free(sessions);
    *(int *)count = result;
    return check_lttng(result, "list its sessions", error);
}

/* -1 if the daemon does not say. */
static int session_count(GError **error)
{
    static int count; /* an abandoned request may still write here */
    return ask_daemon(count_sessions, &count, DAEMON_TIMEOUT_S, error) ? count : -1;
}

static bool look_for_daemon(void *found, GError **error G_GNUC_UNUSED)
{
    *(bool *)found = lttng_session_daemon_alive() == 1;
    return true;
}

bool daemon_acquire(struct daemon *daemon, const char *sessiond, GError **error)
{
    *daemon = (struct daemon){.lock = -1, .home = scratch_create(LONGEST_HOME, error)};
    if (!daemon->home)
        return false;
    g_setenv("LTTNG_HOME", daemon->home, TRUE);

    static bool found;
    if (!lock(daemon, error) || !ask_daemon(look_for_daemon, &found, DAEMON_TIMEOUT_S, error))
        return false;
    /* Check that the daemon answers first: a frozen one would create our session once it thaws. */
    if (found)
        return session_count(error) >= 0;

    daemon->private = geteuid() != 0;
    /* Otherwise liblttng-ctl turns to root's daemon, should that start meanwhile. */
    lttng_set_tracing_group("");
    return start(daemon, sessiond, error);
}

void daemon_release(struct daemon *daemon)
{
    if (!daemon->home)
        return;
    pid_t pid = lock(daemon, NULL) ? started_daemon(daemon) : 0;
    if (pid && (daemon->private || session_count(NULL) == 0))
        stop(pid);
    daemon_unlock(daemon);
    scratch_remove(daemon->home);
    g_clear_pointer(&daemon->home, g_free);
}
