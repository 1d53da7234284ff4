#include "probe/cold_start.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/files/scratch.h"
#include "probe/program.h"
#include "probe/rank.h"

static bool start_server(struct rank *server, const char *program,
                         const struct plan_options *options, GError **error)
{
    g_autofree char *devices = g_strdup_printf("--devices=%d", driver.devices);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, program, devices, NULL);
    plan_options_pass_on(options, words);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    if (!rank_spawn(server, argv, error) || !rank_await_ready(server, error))
        return false;
    close(server->output); /* the server closes its stdout, and that is not its end */
    server->output = -1;
    return true;
}

/* The command's report is left for the end, when stock and store can be shown side by side. */
static bool run_ckscope(const char *const *argv, GError **error)
{
    g_auto(GStrv) environment = g_environ_unsetenv(g_get_environ(), "LD_PRELOAD");
    g_autofree char *said = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char **)argv, environment, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL,
                      NULL, &said, &status, error))
        return false;
    const char *last_line = g_strrstr(g_strchomp(said), "ckscope: ");
    return status == 0 || fail(error, "the %s failed: %s", argv[1],
                               last_line ? last_line + strlen("ckscope: ") : said);
}

/* A restore needs the tree's pids back. */
static void reap(const struct rank *server)
{
    while (TEMP_FAILURE_RETRY(waitpid(-server->pid, NULL, 0)) > 0)
        continue;
}

static bool snapshot_and_restore(struct rank *server, const char *program, const char *ckscope,
                                 const char *folder, GError **error)
{
    g_autofree char *pid = g_strdup_printf("%d", server->pid);
    g_autofree char *quoted = g_shell_quote(program);
    g_autofree char *ready = g_strdup_printf("exec %s --ask=%d", quoted, server->port);
    if (!run_ckscope((const char *[]){ckscope, "snapshot", pid, "--to", folder, NULL}, error))
        return false;
    reap(server);
    bool restored =
        run_ckscope((const char *[]){ckscope, "restore", folder, "--ready", ready, NULL}, error);
    scratch_remove(folder);
    server->count++;
    return restored;
}

bool cold_start_run(const struct plan *plan, const struct plan_options *options,
                    const char *ckscope, const char *folder, GError **error)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1L);
    g_autofree char *program = program_neighbour("probe-server");
    struct rank server = {0};
    bool passed = start_server(&server, program, options, error);
    for (uint32_t i = 0; passed && i < plan_shape(plan, 0)->increments; i++)
        passed = rank_increment(&server, error);
    for (uint32_t repeat = 0; passed && repeat < plan->repeat; repeat++)
        passed = snapshot_and_restore(&server, program, ckscope, folder, error) &&
                 rank_increment(&server, error) && rank_verify(&server, error);
    if (server.pid) {
        rank_stop(&server);
        reap(&server);
    }
    return passed;
}
