#include "control/run/launch.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NOT_EXECUTABLE 126
#define NO_SUCH_COMMAND 127

/* Sockets from systemd are for the process that this names. */
#define LISTEN_PID "LISTEN_PID"
#define ROOM_FOR_A_PID "0000000000"

static _Noreturn void become_server(const struct run *run, char **environment, const int streams[3])
{
    /* A namespace ends with its init, and CRIU would carry this into the restored server. */
    if (!run->is_isolated)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    setsid();
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(streams[fd], fd);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = run->open_files;
    setrlimit(RLIMIT_NOFILE, &files);
    signal(SIGCHLD, run->on_child);
    char *listener = (char *)g_environ_getenv(environment, LISTEN_PID);
    if (listener)
        snprintf(listener, sizeof ROOM_FOR_A_PID, "%d", getpid());

    execvpe(*run->options.command, run->options.command, environment);
    int cause = errno;
    dprintf(STDERR_FILENO, "ckscope: cannot run '%s': %s\n", *run->options.command,
            strerrordesc_np(cause));
    _exit(cause == ENOENT ? NO_SUCH_COMMAND : NOT_EXECUTABLE);
}

/* The kernel sets the run's server before the child can end, so the init never misses that. */
bool launch(const struct run *run, char **environment, const int streams[3], GError **error)
{
    g_auto(GStrv) own = g_strdupv(environment);
    if (g_environ_getenv(own, LISTEN_PID))
        own = g_environ_setenv(own, LISTEN_PID, ROOM_FOR_A_PID, TRUE);
    pid_t child = syscall(SYS_clone, CLONE_PARENT | CLONE_PARENT_SETTID | SIGCHLD, 0,
                          &run->state->server, 0, 0);
    if (child == 0)
        become_server(run, own, streams);
    return child > 0 || fail(error, "cannot start a process: %s", g_strerror(errno));
}
