#include <string.h>

#include "cli/commands/job_command.h"
#include "cli/options/registry_flags.h"
#include "cli/process/say.h"
#include "control/registry/registry_jobs.h"

static struct registry registry, base;
static gboolean afresh;
static char *digest;

static bool push(struct job *job, GError **error)
{
    struct transfer_request request = {&registry, registry.reference ?: DEFAULT_TAG,
                                       job->options.snapshot, .base = base.reference,
                                       .is_afresh = afresh};
    digest = job_push(job, request, g_getenv("CKSCOPE_SPOOL"), error);
    return digest;
}

/* A tag, a digest, or the whole address of either. */
static bool parse_base(GError **error)
{
    g_autofree char *typed = g_strstrip(g_strdup(registry_flags.base));
    g_autofree char *address =
        strchr(typed, '/') ? g_strdup(typed) : registry_address(&registry, typed);
    return (registry_parse_address(&base, address, NULL) && base.reference &&
            g_str_equal(base.host, registry.host) &&
            g_str_equal(base.repository, registry.repository)) ||
           fail_usage(error, "--base takes a tag of the same repository, and '%s' is none", typed);
}

static bool run_push(char **operands, GError **error)
{
    if (registry_is_named_by(operands[0]))
        return fail_usage(error, "push takes the snapshot's folder first, and then the address");
    if (afresh && registry_flags.base)
        return fail_usage(error, "give either --afresh or --base");
    if (!registry_from_flags(&registry, operands[1], true, error) ||
        (registry_flags.base && !parse_base(error)))
        return false;
    if (registry.reference && reference_is_digest(registry.reference))
        return fail_usage(error, "push needs a tag, and tells the digest when it is done");
    if (!job_command_run(push, (struct job_options){.snapshot = operands[0]}, NULL, error))
        return false;
    g_autofree char *address = registry_address(&registry, digest);
    say("pushed as %s", address);
    return true;
}

static const GOptionEntry options[] = {
    REGISTRY_OPTIONS,
    UNENCRYPTED_OPTION,
    {"base", 0, 0, G_OPTION_ARG_STRING, &registry_flags.base,
     "Send no block that this tag has (default: the most alike in the repository)", "TAG"},
    {"afresh", 0, 0, G_OPTION_ARG_NONE, &afresh,
     "Send every block in new blobs, for a registry that has damaged the old ones", NULL},
    TRANSFER_OPTIONS,
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope push llama oci://registry.example.com/models/llama:v1 --key-file key",
     "Put a snapshot where other nodes can get it"},
    {0},
};

const struct command push_command = {
    .name = "push",
    .summary = "Send a snapshot to a container registry",
    .description =
        "Sends the blocks of the snapshot in DIR that are not zeros and that the repository lacks, "
        "compressed and encrypted. ADDRESS is " REGISTRY_SCHEME "HOST/REPOSITORY:TAG. The login is "
        "the one that Docker or Podman keeps. After an interruption, the same command sends only "
        "what is missing.",
    .operands = "DIR ADDRESS",
    .options = options,
    .examples = examples,
    .run = run_push,
};
