#include "cli/job_command.h"

static bool run_restore(char **operands, GError **error)
{
    struct job_options options = {.snapshot = operands[0], .criu_options = operands + 1};
    return job_command_run(job_restore, options, NULL, error);
}

static const GOptionEntry options[] = {
    RESUME_OPTIONS,
    JOB_OPTIONS("the bytes seem not to fit, or a file of the host's is missing"),
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope restore llama --ready 'curl -sf localhost:8000/health'",
     "Start a server from a snapshot, and time it to its first answer"},
    {"ckscope restore llama --device-map 0=1", "Start it on another GPU"},
    {0},
};

const struct command restore_command = {
    .name = "restore",
    .summary = "Start a server from a snapshot",
    .description =
        "Has CRIU restore the processes in DIR, and brings all their ranks onto the GPUs "
        "at once. Another driver, too few or too full GPUs, a missing file or a pid in "
        "use is refused before the server runs. After a failure no process is left, and "
        "the snapshot can be restored again, any number of times.",
    .operands = "DIR",
    .passed_on = "CRIU OPTIONS",
    .options = options,
    .examples = examples,
    .run = run_restore,
};
