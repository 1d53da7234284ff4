#include "cli/commands/job_command.h"
#include "cli/options/registry_flags.h"
#include "cli/process/say.h"
#include "control/registry/registry_jobs.h"

static struct registry registry;
static struct pulling pulling = {.request = {.registry = &registry}};

static bool pull(struct job *job, GError **error)
{
    bool is_pulled = job_pull(job, &pulling, error);
    pulling_clear(&pulling, job);
    return is_pulled;
}

static bool run_pull(char **operands, GError **error)
{
    if (!pulling.request.folder)
        return fail_usage(error, "pull needs --to DIR, a new folder to write");
    if (!registry_from_flags(&registry, operands[0], false, error) ||
        !registry_local_base(&pulling.request.neighbours, error))
        return false;
    pulling.request.reference = registry.reference ?: DEFAULT_TAG;
    pulling.spool = g_getenv("CKSCOPE_SPOOL");
    if (!job_command_run(pull, (struct job_options){0}, NULL, error))
        return false;
    g_autofree char *word = shell_word(pulling.request.folder);
    say("next: ckscope restore %s", word);
    return true;
}

static const GOptionEntry options[] = {
    {"to", 0, 0, G_OPTION_ARG_FILENAME, &pulling.request.folder, "The new or empty folder to write",
     "DIR"},
    REGISTRY_OPTIONS,
    LOCAL_BASE_OPTION,
    TRANSFER_OPTIONS,
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope pull oci://registry.example.com/models/llama:v1 --to llama --key-file key",
     "Get a snapshot ahead of its use"},
    {0},
};

const struct command pull_command = {
    .name = "pull",
    .summary = "Get a snapshot from a container registry",
    .description =
        "Fetches the blocks that no snapshot beside DIR has, checks every byte, and makes an "
        "ordinary snapshot's folder, which appears whole or not at all. ADDRESS is " REGISTRY_SCHEME
        "HOST/REPOSITORY:TAG, or has @" DIGEST_PREFIX "DIGEST in place of the tag. After an "
        "interruption, the same command fetches only what is missing.",
    .operands = "ADDRESS",
    .options = options,
    .examples = examples,
    .run = run_pull,
};
