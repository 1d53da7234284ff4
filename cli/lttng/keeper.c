#include "cli/lttng/keeper.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/process/install_paths.h"

#define ANSWER_MAX 8192

struct keeper {
    pid_t pid;
    int socket;
};

/* Puts the keeper out of reach of Ctrl-C, and of a signal to our process group. */
static void leave_session(void *unused G_GNUC_UNUSED)
{
    setsid();
}

static bool spawn(struct keeper *keeper, char *output, char *number, GError **error)
{
    g_autofree char *program = find_private_file("session-keeper", error);
    g_autofree char *module = program ? find_private_file("sink-lttng.so", error) : NULL;
    if (!module)
        return false;

    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return fail(error, "cannot create a socket: %s", g_strerror(errno));
    keeper->socket = ends[0];

    g_autofree char *sessiond = find_bundled_program("lttng-sessiond");
    char *argv[] = {program, output, number, module, sessiond ? sessiond : "", NULL};
    g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "LD_PRELOAD");
    GSpawnFlags flags =
        G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL | G_SPAWN_STDERR_TO_DEV_NULL;
    bool spawned = g_spawn_async_with_fds(NULL, argv, environment, flags, leave_session, NULL,
                                          &keeper->pid, ends[1], -1, -1, error);
    close(ends[1]);
    return spawned;
}

/* Returns what follows KEEPER_OK. */
static char *receive_answer(const struct keeper *keeper, GError **error)
{
    char answer[ANSWER_MAX] = "";
    if (TEMP_FAILURE_RETRY(recv(keeper->socket, answer, sizeof answer - 1, 0)) <= 0)
        (void)fail(error, "the process that keeps the LTTng session has died; try again");
    else if (answer[0] != KEEPER_OK)
        (void)fail(error, "%s", answer + 1);
    return answer[0] == KEEPER_OK ? g_strdup(answer + 1) : NULL;
}

static void keeper_free(struct keeper *keeper)
{
    close(keeper->socket);
    if (keeper->pid > 0)
        waitpid(keeper->pid, NULL, 0);
    g_free(keeper);
}

struct keeper *keeper_start(const char *output, char ***environment, GError **error)
{
    struct keeper *keeper = g_new(struct keeper, 1);
    *keeper = (struct keeper){.socket = -1};

    g_autofree char *number = g_strdup_printf("%d", g_random_int_range(1, G_MAXINT32));
    g_autofree char *home =
        spawn(keeper, (char *)output, number, error) ? receive_answer(keeper, error) : NULL;
    if (!home) {
        keeper_free(keeper);
        return NULL;
    }
    *environment = g_environ_setenv(*environment, "CKSCOPE_RECORDING", number, TRUE);
    if (*home)
        *environment = g_environ_setenv(*environment, "LTTNG_HOME", home, TRUE);
    return keeper;
}

bool keeper_stop(struct keeper *keeper, GError **error)
{
    shutdown(keeper->socket, SHUT_WR);
    g_autofree char *answer = receive_answer(keeper, error);
    keeper_free(keeper);
    return answer;
}
