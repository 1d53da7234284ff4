#include <unistd.h>

#include "cli/commands/job_command.h"
#include "cli/options/registry_flags.h"
#include "control/files/scratch.h"
#include "control/registry/registry_jobs.h"

#define FROM_REGISTRY "a snapshot in a registry, whose address starts with " REGISTRY_SCHEME

static struct placement placement = {.streams = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}};

static bool restore(struct job *job, GError **error)
{
    if (job->options.only_checks)
        return job_check_restore(job, &placement, error);
    g_autoptr(RestoredTree) tree = job_restore(job, &placement, error);
    return tree;
}

static struct registry registry;
static struct pulling pulling = {.request = {.registry = &registry}};

static bool restore_or_check_pulling(struct job *job, GError **error)
{
    if (job->options.only_checks)
        return job_check_pulling(job, &pulling, &placement, error);
    g_autoptr(RestoredTree) tree = job_restore_pulling(job, &pulling, &placement, error);
    return tree;
}

static bool restore_from_registry(struct job *job, GError **error)
{
    g_autofree char *scratch = pulling.request.folder ? NULL : landing_create_temporary(error);
    g_autofree char *temporary =
        scratch ? g_build_filename(scratch, TEMPORARY_LANDING, NULL) : NULL;
    if (scratch) {
        job->options.scratch = scratch;
        pulling.request.folder = temporary;
        pulling.is_temporary = true;
    }
    bool is_done = pulling.request.folder && restore_or_check_pulling(job, error);
    g_autoptr(GError) loss = NULL;
    if (is_done && !scratch && !pulling_keep(&pulling, &loss))
        job_note(job, "the snapshot is not kept: %s", loss->message);
    pulling_clear(&pulling, job);
    if (scratch)
        scratch_remove(scratch);
    return is_done;
}

static bool run_restore(char **operands, GError **error)
{
    struct job_options options = {.snapshot = operands[0], .criu_options = operands + 1};
    if (!registry_is_named_by(operands[0])) {
        if (pulling.request.folder)
            return fail_usage(error, "--to is for " FROM_REGISTRY);
        return registry_flags_are_unused(FROM_REGISTRY, error) &&
               job_command_run(restore, options, NULL, error);
    }
    if (!registry_from_flags(&registry, operands[0], false, error) ||
        !registry_local_base(&pulling.request.neighbours, error))
        return false;
    pulling.request.reference = registry.reference ?: DEFAULT_TAG;
    return job_command_run(restore_from_registry, options, NULL, error);
}

static const GOptionEntry options[] = {
    RESUME_OPTIONS,
    AFTER_RESTORE_OPTION("Run this shell command once the server runs, ahead of --ready"),
    {"address-map", 0, 0, G_OPTION_ARG_STRING, &placement.address_map,
     "Move the server's sockets to other addresses of this host", "OLD=NEW,..."},
    {"to", 0, 0, G_OPTION_ARG_FILENAME, &pulling.request.folder,
     "Keep a registry's snapshot in this new folder (default: a temporary one)", "DIR"},
    REGISTRY_OPTIONS,
    LOCAL_BASE_OPTION,
    CHECK_OPTION("Only list what is in the way on this host, and check every byte"),
    JOB_OPTIONS("the bytes seem not to fit, the CPU or a file differs, or others can write DIR"),
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope restore llama --ready 'curl -sf localhost:8000/health'",
     "Start a server from a snapshot, and time it to its first answer"},
    {"ckscope restore llama --device-map 0=1", "Start it on another GPU"},
    {"ckscope restore oci://registry.example.com/models/llama:v1 --key-file key",
     "Start it on a new node, while its bytes arrive"},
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
        "the snapshot can be restored again, any number of times.\n"
        "DIR may be the address of a snapshot in a registry, as for pull.",
    .operands = "DIR",
    .passed_on = "CRIU OPTIONS",
    .options = options,
    .examples = examples,
    .run = run_restore,
};
