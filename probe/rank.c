#include "probe/rank.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/driver/driver.h"
#include "probe/datagrams.h"

static _Atomic pid_t living[MAX_RANKS];

/* Kills the target, which may be locked or hung, and returns its wait status. */
static int end_target(uint32_t index)
{
    int status = 0;
    pid_t pid = living[index];
    if (pid > 0 && kill(pid, SIGKILL) == 0)
        TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    living[index] = 0;
    return status;
}

static void end_all_and_die(int number)
{
    for (uint32_t index = 0; index < MAX_RANKS; index++)
        end_target(index);
    signal(number, SIG_DFL);
    raise(number);
}

void ranks_end_with_caller(void)
{
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++) {
        struct sigaction before, ours = {.sa_handler = end_all_and_die};
        if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(fatal[i], &ours, NULL);
    }
    signal(SIGCHLD, SIG_DFL);
    /* The driver writes to the pipes of a target that may have died. */
    signal(SIGPIPE, SIG_IGN);
}

/* For when the caller crashes or gets SIGKILL. */
static void die_with_parent(void *parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != GPOINTER_TO_INT(parent))
        _exit(STATUS_FAILED);
}

bool rank_spawn(struct rank *rank, char **argv, GError **error)
{
    GSpawnFlags flags =
        G_SPAWN_DO_NOT_REAP_CHILD | (rank->is_quiet ? G_SPAWN_STDERR_TO_DEV_NULL : 0);
    rank->socket = -1;
    if (!g_spawn_async_with_pipes(NULL, argv, NULL, flags, die_with_parent,
                                  GINT_TO_POINTER(getpid()), &rank->pid, NULL, &rank->output, NULL,
                                  error))
        return false;
    living[rank->index] = rank->pid;
    return true;
}

bool rank_start(struct rank *rank, const char *program, const struct shape *shape, bool replay,
                GError **error)
{
    g_autofree char *size = g_strdup_printf("--size=%" PRIu64, shape->size);
    g_autofree char *allocations = g_strdup_printf("--allocations=%u", shape->allocations);
    g_autofree char *zeros = g_strdup_printf("--zeros=%u", shape->zeros);
    g_autofree char *device = g_strdup_printf("--device=%u", rank->index % driver.devices);
    const char *argv[] = {program, size, allocations, zeros, device, replay ? "--replay" : NULL,
                          NULL};
    return rank_spawn(rank, (char **)argv, error);
}

void rank_stop(struct rank *rank)
{
    end_target(rank->index);
    if (rank->output >= 0)
        close(rank->output);
    if (rank->socket >= 0)
        close(rank->socket);
}

/* The target's output has closed, so it is exiting, and SIGKILL no longer changes its status. */
static bool report_death(const struct rank *rank, GError **error)
{
    int status = end_target(rank->index);
    if (WIFSIGNALED(status))
        return fail(error, "the target (pid %d) died: %s", rank->pid, strsignal(WTERMSIG(status)));
    return fail(error, "the target (pid %d) ended with status %d", rank->pid, WEXITSTATUS(status));
}

bool rank_await_ready(struct rank *rank, GError **error)
{
    char line[LONGEST_DATAGRAM] = "";
    int pid;
    if (TEMP_FAILURE_RETRY(read(rank->output, line, sizeof line - 1)) <= 0)
        return report_death(rank, error);
    if (sscanf(line, TARGET_READY_FORMAT, &pid, &rank->port) != 2 || pid != rank->pid)
        return fail(error, "the target did not print its pid and port; check --target");
    return datagrams_connect(rank->port, &rank->socket, error);
}

/* With one datagram in flight, the loopback loses none. */
static bool ask(struct rank *rank, const char *question, char answer[LONGEST_DATAGRAM],
                GError **error)
{
    struct pollfd fds[] = {{.fd = rank->socket, .events = POLLIN}, {.fd = rank->output}};
    if (send(rank->socket, question, strlen(question), 0) < 0 ||
        TEMP_FAILURE_RETRY(poll(fds, G_N_ELEMENTS(fds), -1)) < 0)
        return fail(error, "cannot ask the target (pid %d): %s", rank->pid, g_strerror(errno));
    ssize_t length = recv(rank->socket, answer, LONGEST_DATAGRAM - 1, MSG_DONTWAIT);
    if (length < 0)
        return report_death(rank, error);
    answer[length] = '\0';
    g_strchomp(answer);
    return true;
}

bool rank_increment(struct rank *rank, GError **error)
{
    char answer[LONGEST_DATAGRAM];
    if (!ask(rank, ASK_INCREMENT, answer, error))
        return false;
    rank->count++;
    return g_ascii_strtoull(answer, NULL, 10) == rank->count ||
           fail(error, "the counter of pid %d is %s, and should be %" PRIu64, rank->pid, answer,
                rank->count);
}

bool rank_verify(struct rank *rank, GError **error)
{
    char answer[LONGEST_DATAGRAM];
    return ask(rank, ASK_VERIFY, answer, error) &&
           (g_str_equal(answer, ANSWER_INTACT) ||
            fail(error, "the device memory of pid %d is %s", rank->pid, answer));
}
