/*
 * probe-server: the root of a tree of targets, for a cold start. It answers as a target does, once
 * all its ranks have answered.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "probe/datagrams.h"
#include "probe/program.h"
#include "probe/rank.h"

static struct plan_options wanted;
static int port_to_ask;
static struct rank ranks[MAX_RANKS];
static uint32_t rank_count;

static char *answer_to(const char *question, GError **unused G_GNUC_UNUSED)
{
    bool verifies = g_str_equal(question, ASK_VERIFY);
    g_autoptr(GError) error = NULL;
    for (struct rank *rank = ranks; rank < ranks + rank_count; rank++)
        if (!(verifies ? rank_verify(rank, &error) : rank_increment(rank, &error)))
            return g_strdup(error->message);
    return verifies ? g_strdup(ANSWER_INTACT) : g_strdup_printf("%" PRIu64, ranks->count);
}

/*
 * Polls for the caller's end. A pidfd of the caller would lead out of the tree that CRIU dumps, and
 * PR_SET_PDEATHSIG would follow the other parent that a restored process has.
 */
static void *end_with(void *caller)
{
    while (kill(GPOINTER_TO_INT(caller), 0) == 0)
        g_usleep(G_USEC_PER_SEC);
    _exit(STATUS_FAILED);
}

static void send_to_nowhere(int fd)
{
    int null = open("/dev/null", O_WRONLY | O_CLOEXEC);
    dup2(null, fd);
    close(null);
}

/* CRIU takes a tree that is a session of its own, with no pipe or terminal that leads outside. */
static bool serve(GError **error)
{
    g_auto(Plan) plan = {0};
    if (!plan_parse(&wanted, wanted.replay, &plan, error))
        return false;
    setsid();
    g_thread_unref(g_thread_new("watcher", end_with, GINT_TO_POINTER(getppid())));
    prctl(PR_SET_PDEATHSIG, 0);

    for (; rank_count < plan.ranks; rank_count++) {
        ranks[rank_count] = (struct rank){.index = rank_count, .is_quiet = true};
        if (!rank_start(&ranks[rank_count], wanted.target, plan_shape(&plan, 0), wanted.replay,
                        error))
            return false;
    }
    for (struct rank *rank = ranks; rank < ranks + rank_count; rank++)
        if (!rank_await_ready(rank, error))
            return false;

    int fd;
    send_to_nowhere(STDERR_FILENO);
    if (!datagrams_listen(&fd, error))
        return false;
    send_to_nowhere(STDOUT_FILENO);
    return datagrams_serve(fd, answer_to, error);
}

static bool ask_once(GError **error)
{
    char answer[LONGEST_DATAGRAM];
    int fd;
    return datagrams_connect(port_to_ask, &fd, error) &&
           ((write(fd, ASK_INCREMENT, strlen(ASK_INCREMENT)) > 0 &&
             read(fd, answer, sizeof answer) > 0) ||
            fail(error, "nothing answers on port %d", port_to_ask));
}

static bool run(GError **error)
{
    if (port_to_ask)
        return ask_once(error);
    return wanted.target && driver.devices > 0 ? serve(error)
                                               : fail_usage(error, "give --target and --devices");
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    const GOptionEntry options[] = {
        PLAN_OPTIONS(wanted),
        {"devices", 0, 0, G_OPTION_ARG_INT, &driver.devices, "Deal the ranks to so many GPUs", "N"},
        {"ask", 0, 0, G_OPTION_ARG_INT, &port_to_ask, "Only wait for one answer from a server",
         "PORT"},
        G_OPTION_ENTRY_NULL,
    };
    return program_main(argv, "Starts targets, and passes each datagram on to all of them.",
                        options, run);
}
