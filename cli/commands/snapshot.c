#include <stdlib.h>

#include "cli/commands/job_command.h"
#include "cli/process/say.h"
#include "control/snapshot/snapshot.h"

static char *folder;
static char **carried;

static bool run_snapshot(char **operands, GError **error)
{
    if (!folder && !job_flags.check)
        return fail_usage(error, "snapshot needs --to DIR, a new folder to write");
    for (char **path = carried; path && *path; path++) {
        g_autofree char *typed = *path;
        *path = realpath(typed, NULL) ?: g_canonicalize_filename(typed, NULL);
    }
    struct job_options options = {
        .snapshot = folder, .carried = carried, .criu_options = operands + 1};
    if (!job_command_run(job_snapshot, options, operands[0], error))
        return false;
    if (job_flags.check)
        return true;
    g_autofree char *word = shell_word(folder);
    say("next: ckscope restore %s", word);
    return true;
}

static const GOptionEntry options[] = {
    {"to", 0, 0, G_OPTION_ARG_FILENAME, &folder, "The new or empty folder to write", "DIR"},
    {"leave-running", 0, 0, G_OPTION_ARG_NONE, &job_flags.leave_running,
     "Put the server back as it was, where it would be ended", NULL},
    {"carry", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &carried,
     "Copy this file or folder in, to be put back at each restore; may be repeated", "PATH"},
    BEFORE_SNAPSHOT_OPTION,
    AFTER_RESTORE_OPTION("Run this shell command if the server goes on, to undo that one"),
    CHECK_OPTION("Only list what is in the way, and touch nothing"),
    JOB_OPTIONS("the bytes seem not to fit"),
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope snapshot 634 --to llama", "Save a server to a folder, and end it"},
    {"ckscope snapshot 634 --check", "See whether it can be saved, and what to do if not"},
    {"ckscope snapshot 634 --to llama --leave-running --carry ~/.cache/vllm",
     "Let it run on, and take its compiled kernels along"},
    {0},
};

const struct command snapshot_command = {
    .name = "snapshot",
    .summary = "Save a whole server to a folder, with CRIU",
    .description = "Suspends the tree below PID, and has CRIU dump it. The folder gets CRIU's "
                   "image, the store's files, the server's own files and a manifest, and appears "
                   "whole or not at all. If "
                   "anything fails, the server is put back. It needs root and CRIU, but neither "
                   "CRIU's CUDA plugin nor cuda-checkpoint.",
    .operands = "PID",
    .passed_on = "CRIU OPTIONS",
    .options = options,
    .examples = examples,
    .run = run_snapshot,
};
