#include "cli/job_command.h"
#include "cli/say.h"

static char *folder;

static bool run_snapshot(char **operands, GError **error)
{
    if (!folder)
        return fail_usage(error, "snapshot needs --to DIR, a new folder to write");
    struct job_options options = {.snapshot = folder, .criu_options = operands + 1};
    if (!job_command_run(job_snapshot, options, operands[0], error))
        return false;
    g_autofree char *word = shell_word(folder);
    say("next: ckscope restore %s", word);
    return true;
}

static const GOptionEntry options[] = {
    {"to", 0, 0, G_OPTION_ARG_FILENAME, &folder, "The new or empty folder to write", "DIR"},
    {"leave-running", 0, 0, G_OPTION_ARG_NONE, &job_flags.leave_running,
     "Put the server back as it was, where it would be ended", NULL},
    JOB_OPTIONS("the bytes seem not to fit"),
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope snapshot 634 --to llama", "Save a server to a folder, and end it"},
    {"ckscope snapshot 634 --to llama --leave-running -- --tcp-established",
     "Let it run on, and keep the connections between its ranks"},
    {0},
};

const struct command snapshot_command = {
    .name = "snapshot",
    .summary = "Save a whole server to a folder, with CRIU",
    .description = "Suspends the tree below PID, and has CRIU dump it. The folder gets CRIU's "
                   "image, the store's files and a manifest, and appears whole or not at all. If "
                   "anything fails, the server is put back. It needs root and CRIU, but neither "
                   "CRIU's CUDA plugin nor cuda-checkpoint.",
    .operands = "PID",
    .passed_on = "CRIU OPTIONS",
    .options = options,
    .examples = examples,
    .run = run_snapshot,
};
