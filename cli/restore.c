#include <unistd.h>

#include "cli/job_command.h"
#include "control/snapshot/restore.h"

static struct placement placement = {.streams = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}};

static bool restore(struct job *job, GError **error)
{
    if (job->options.only_checks)
        return job_check_restore(job, &placement, error);
    g_autoptr(RestoredTree) tree = job_restore(job, &placement, error);
    return tree;
}

static bool run_restore(char **operands, GError **error)
{
    struct job_options options = {.snapshot = operands[0], .criu_options = operands + 1};
    return job_command_run(restore, options, NULL, error);
}

static const GOptionEntry options[] = {
    RESUME_OPTIONS,
    AFTER_RESTORE_OPTION("Run this shell command once the server runs, ahead of --ready"),
    {"address-map", 0, 0, G_OPTION_ARG_STRING, &placement.address_map,
     "Move the server's sockets to other addresses of this host", "OLD=NEW,..."},
    CHECK_OPTION("Only list what is in the way on this host, and check every byte"),
    JOB_OPTIONS("the bytes seem not to fit, the CPU or a file differs, or others can write DIR"),
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope restore llama --ready 'curl -sf localhost:8000/health'",
     "Start a server from a snapshot, and time it to its first answer"},
    {"ckscope restore llama --device-map 0=1", "Start it on another GPU"},
    {"ckscope restore llama --check", "See whether this host can restore it"},
    {0},
};

const struct command restore_command = {
    .name = "restore",
    .summary = "Start a server from a snapshot",
    .description =
        "Has CRIU restore the processes in DIR, and brings all their ranks onto the GPUs "
        "at once. Another driver, too few or too full GPUs, a changed file, or a pid or port in "
        "use is refused before the server runs. After a failure no process is left, and "
        "the snapshot can be restored again, any number of times.",
    .operands = "DIR",
    .passed_on = "CRIU OPTIONS",
    .options = options,
    .examples = examples,
    .run = run_restore,
};
