/* The keeper's side of cli/lttng/keeper.h. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/lttng/daemon.h"
#include "cli/lttng/keeper.h"
#include "cli/lttng/session.h"
#include "control/files/scratch.h"

static void answer(const GError *error, const char *text)
{
    g_autofree char *message = error ? g_strdup_printf("%c%s", KEEPER_FAILED, error->message)
                                     : g_strdup_printf("%c%s", KEEPER_OK, text);
    send(STDIN_FILENO, message, strlen(message), MSG_NOSIGNAL);
}

static void wait_for_hang_up(void)
{
    char nothing;
    while (recv(STDIN_FILENO, &nothing, 1, 0) > 0)
        continue;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("This program is a part of 'ckscope record', and is not run by hand.\n", stderr);
        return STATUS_USAGE;
    }
    const char *sink_module = argv[3], *sessiond = argv[4];

    /* Only the end of `ckscope` ends the session, also when a whole service gets SIGTERM. */
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);

    static struct session session; /* an abandoned request may still use it */
    session = (struct session){.output = argv[1], .number = argv[2]};
    struct daemon daemon;
    g_autoptr(GError) error = NULL;

    bool started = daemon_acquire(&daemon, sessiond, &error) && session_start(&session, &error);
    daemon_unlock(&daemon);
    started = started && session_allocate_buffers(&session, sink_module, &error);
    if (started) {
        answer(NULL, daemon.private ? daemon.home : "");
        wait_for_hang_up();
    }

    session_destroy(&session, started ? &error : NULL);
    daemon_release(&daemon);
    if (!started)
        scratch_remove(session.output);
    answer(error, "");
    return error ? STATUS_FAILED : STATUS_DONE;
}
