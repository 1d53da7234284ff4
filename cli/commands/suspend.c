#include "cli/commands/job_command.h"

static bool run_suspend(char **operands, GError **error)
{
    return job_command_run(job_suspend, (struct job_options){0}, operands[0], error);
}

static const GOptionEntry options[] = {
    JOB_OPTIONS("the bytes seem not to fit, or a forked child holds the GPU's files"),
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope suspend 634", "Take a server off its GPUs"},
    {"ckscope suspend 634 --timeout 1min", "Wait longer for the work that it has queued"},
    {0},
};

const struct command suspend_command = {
    .name = "suspend",
    .summary = "Checkpoint all of a server's ranks, which frees its GPUs",
    .description =
        "Checks that the bytes will fit, locks every CUDA process in the tree below PID, "
        "and then checkpoints them all at once. The processes live on, and wait at their "
        "next CUDA call. If a rank fails, or on Ctrl-C, the others are put back. The "
        "server needs no preload, though it is faster with one.",
    .operands = "PID",
    .options = options,
    .examples = examples,
    .run = run_suspend,
};
