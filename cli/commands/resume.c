#include "cli/commands/job_command.h"

static bool run_resume(char **operands, GError **error)
{
    return job_command_run(job_resume, (struct job_options){0}, operands[0], error);
}

static const GOptionEntry options[] = {
    RESUME_OPTIONS,
    {"keep-store", 0, 0, G_OPTION_ARG_NONE, &job_flags.keep_store,
     "Keep the store's files, as an image that you made meanwhile needs them", NULL},
    JOB_OPTIONS("the GPUs seem too full, at the risk of ruining the server"),
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope resume 634", "Bring a suspended server back"},
    {"ckscope resume 634 --ready 'curl -sf localhost:8000/health'", "Time it to its first answer"},
    {0},
};

const struct command resume_command = {
    .name = "resume",
    .summary = "Bring a suspended server back onto its GPUs",
    .description =
        "Checks the GPUs' free memory, since a restore that does not fit ruins the "
        "process for good. Then it restores every CUDA process in the tree below PID at "
        "once, and unlocks them. If a rank fails, or on Ctrl-C, the others are suspended "
        "again. The store files of a plain swap and those that 'ckscope suspend' caused are "
        "removed, unless they have another link. It names any that stay.",
    .operands = "PID",
    .options = options,
    .examples = examples,
    .run = run_resume,
};
