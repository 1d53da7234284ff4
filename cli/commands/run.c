#include "control/run/run.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands/job_command.h"
#include "cli/options/registry_flags.h"
#include "cli/process/child.h"
#include "cli/process/install_paths.h"
#include "control/job/ready.h"

static char *snapshots, *warm_up, *ready_file, *repository;
static struct registry registry;
static char **per_replica, **carried;

static char *resolve(const char *path)
{
    return realpath(path, NULL) ?: g_canonicalize_filename(path, NULL);
}

/* The server gets a /dev/shm of its own, in which only the host's folders show. */
static char *resolve_shelf(void)
{
    g_autofree char *path = resolve(snapshots);
    return g_strdup(g_str_equal(path, "/dev/shm") ? "/dev/shm/ckscope" : path);
}

static char **parse_names(GError **error)
{
    g_autofree char *all = per_replica ? g_strjoinv(",", per_replica) : g_strdup("");
    if (!strchr(all, '='))
        return g_strsplit_set(all, ", ", -1);
    (void)fail_usage(error, "--per-replica takes names alone; set their values in the environment");
    return NULL;
}

static bool check_flags(GError **error)
{
    if (!snapshots || !*snapshots)
        return fail_usage(error, "run needs --snapshots DIR, the folder that keeps its snapshots");
    if (!job_flags.ready || !job_flags.ready[strspn(job_flags.ready, " ")])
        return fail_usage(error, "run needs --ready, with a URL or a command that tells when the "
                                 "server answers");
    if (!repository)
        return registry_flags_are_unused("--registry", error);
    return registry_from_flags(&registry, repository, true, error) &&
           (!registry.reference ||
            fail_usage(error, "--registry takes a repository alone, as run chooses the tags"));
}

/* A pipe of ours must not become one of the server's streams. */
static void fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
}

static bool run_run(char **argv, GError **error)
{
    if (!check_flags(error) || !child_check(argv[0], error))
        return false;
    for (char **path = carried; path && *path; path++) {
        g_autofree char *typed = *path;
        *path = resolve(typed);
    }
    g_auto(GStrv) names = parse_names(error);
    g_autofree char *shelf = resolve_shelf();
    g_autofree char *preload = names ? find_preload_library(error) : NULL;
    if (preload && strpbrk(preload, " :"))
        return fail(error,
                    "LD_PRELOAD cannot name '%s'; move it to a path without spaces or colons",
                    preload);
    struct run_options options = {
        .command = argv,
        .snapshots = shelf,
        .warm_up = warm_up,
        .before_snapshot = g_steal_pointer(&job_flags.before_snapshot),
        .ready_file = ready_file,
        .per_replica = names,
        .preload = preload,
        .registry = repository ? &registry : NULL,
        .job = {.carried = carried},
    };
    fill_closed_streams();
    int wait_status;
    if (!preload || !job_command_prepare(&options.job, NULL, error) ||
        !run_server(&options, &wait_status, error))
        return false;
    child_exit_alike(wait_status);
}

static const GOptionEntry options[] = {
    {"snapshots", 0, 0, G_OPTION_ARG_FILENAME, &snapshots,
     "Keep the snapshots in this folder, which hosts may share or only read", "DIR"},
    {"ready", 0, 0, G_OPTION_ARG_FILENAME, &job_flags.ready,
     "The server is ready when this URL answers, or this shell command succeeds", "URL_OR_COMMAND"},
    {"warm-up", 0, 0, G_OPTION_ARG_FILENAME, &warm_up,
     "Run this shell command once a new server is ready, so that its snapshot is warm", "COMMAND"},
    BEFORE_SNAPSHOT_OPTION,
    AFTER_RESTORE_OPTION("Run this shell command after each restore, ahead of --ready"),
    {"ready-timeout", 0, 0, G_OPTION_ARG_STRING, &job_flags.ready_timeout,
     "How long a restored server, and each of those commands, may take (default: 2min)",
     "DURATION"},
    {"ready-file", 0, 0, G_OPTION_ARG_FILENAME, &ready_file,
     "Make this file once traffic may come, and remove it at the end", "PATH"},
    {"per-replica", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &per_replica,
     "Variables that may differ between the replicas of one snapshot", "NAME,..."},
    {"carry", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &carried,
     "Copy this file or folder in, to be put back at each restore; may be repeated", "PATH"},
    {"registry", 0, 0, G_OPTION_ARG_STRING, &repository,
     "Pull a snapshot that fits from " REGISTRY_SCHEME "HOST/REPOSITORY, and push a new one there",
     "ADDRESS"},
    REGISTRY_OPTIONS,
    UNENCRYPTED_OPTION,
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope run --snapshots /var/lib/ckscope --ready http://localhost:8000/health -- vllm serve "
     "MODEL",
     "Start a server, from its snapshot if there is one"},
    {"ckscope run --snapshots snapshots --ready ./probe --ready-file /run/ready -- ./server",
     "Tell a readiness probe when traffic may come"},
    {0},
};

const struct command run_command = {
    .name = "run",
    .summary = "Run a server, from its snapshot whenever one fits",
    .description =
        "The first start is an ordinary one, and leaves a snapshot in DIR. Later ones restore it, "
        "as long as the command, its environment, the host's kind and the files that it read are "
        "the same. Whatever fails, the server is started ordinarily, and one line says why.\n"
        "To its caller, this command is the server: it has its streams, takes its signals and ends "
        "with its status. Snapshots need root and CRIU.",
    .operands = COMMAND_OPERANDS,
    .options = options,
    .examples = examples,
    .run = run_run,
};
