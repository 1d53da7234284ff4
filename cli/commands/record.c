#include <signal.h>

#include "cli/options/command.h"
#include "cli/options/values.h"
#include "cli/process/child.h"
#include "cli/process/say.h"
#include "cli/record/folders.h"
#include "cli/record/recording.h"
#include "common/labels.h"

#define DETAIL_CHOICES "full|summary"

static char *output;
static char *sink_name;
static gboolean boost;
static char *store;
static char *labels;
static char *detail;

/* The preload can only leave a bad label out. Here it is not too late to refuse. */
static bool check_labels(GError **error)
{
    g_autofree char *pieces = g_strdup(labels);
    struct labels parsed;
    struct labels_problem problem = labels_parse(pieces, &parsed);
    return !problem.why ||
           fail_usage(error, "--labels cannot have '%.40s': %s", problem.label, problem.why);
}

static bool run_record(char **argv, GError **error)
{
    int sink = SINK_AUTO;
    if (sink_name && !parse_choice("--sink", SINK_CHOICES, sink_name, &sink, error))
        return false;
    if (detail && !parse_choice("--detail", DETAIL_CHOICES, detail, &(int){0}, error))
        return false;
    if ((labels && !check_labels(error)) || !child_check(argv[0], error))
        return false;

    struct recording_options options = {
        .folder = output,
        .sink = sink,
        .boost = boost,
        .store = store,
        .labels = labels,
        .detail = detail,
    };
    struct recording *recording = recording_start(&options, error);
    if (!recording)
        return false;

    g_autofree char *folder = shell_word(recording_folder(recording));
    int wait_status = 0;
    if (!recording_run(recording, argv, &wait_status, error))
        return false;

    /* COMMAND's status is passed on whatever became of the trace, or of our stderr. */
    signal(SIGPIPE, SIG_IGN);
    if (wait_status != 0)
        recording_note_exit(recording, wait_status);
    g_autoptr(GError) incomplete = NULL;
    if (recording_stop(recording, &incomplete))
        say("done; next: ckscope report %s", folder);
    else
        say("the trace may be incomplete: %s", incomplete->message);
    child_exit_alike(wait_status);
}

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "Record into this new or empty folder (default: ckscope-DATE-TIME)", "DIR"},
    {"sink", 0, 0, G_OPTION_ARG_STRING, &sink_name,
     "What carries the events. auto, the default, takes LTTng, or the spool where criu is on the "
     "PATH or no session daemon can be had. CRIU needs the spool",
     SINK_CHOICES},
    {"boost", 0, 0, G_OPTION_ARG_NONE, &boost, "Also speed up checkpoints and restores", NULL},
    STORE_OPTION(store),
    {"labels", 0, 0, G_OPTION_ARG_FILENAME, &labels,
     "Name the server in every view, as CKSCOPE_LABELS does: up to " G_STRINGIFY(
         LABELS_MAX) " labels, of " G_STRINGIFY(LABELS_TEXT_MAX) " bytes in all",
     "NAME=VALUE,..."},
    {"detail", 0, 0, G_OPTION_ARG_STRING, &detail,
     "As CKSCOPE_DETAIL: summary records runs of copies and not each chunk, with the same phases, "
     "bytes and findings",
     DETAIL_CHOICES},
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope record -o trace -- python3 server.py",
     "Trace a server, whoever checkpoints it later"},
    {"ckscope record --sink spool -- ./server", "Trace a server that CRIU will dump"},
    {"ckscope record --boost -- ./server", "Trace a server and speed up its checkpoints"},
    {"ckscope record --sink spool --store /dev/shm/store -- ./server",
     "Also keep its GPU memory out of CRIU's image, for a quick cold start"},
    {"ckscope record --labels model=llama,pod=a --detail summary -- ./server",
     "Name a server, and trace it cheaply enough to leave it on"},
    {0},
};

const struct command record_command = {
    .name = "record",
    .summary = "Run a program and trace its checkpoints",
    .description = "Runs COMMAND with libckscope.so preloaded, and records it and its descendants "
                   "until it ends. Its streams, signals and exit status are passed on. The folder "
                   "can be given to 'ckscope report' while COMMAND still runs.",
    .operands = COMMAND_OPERANDS,
    .options = options,
    .examples = examples,
    .run = run_record,
};
