#include <sys/wait.h>

#include "analysis/render/text.h"
#include "cli/commands/probe_cold_start.h"
#include "cli/options/command.h"
#include "cli/options/values.h"
#include "cli/process/child.h"
#include "cli/process/install_paths.h"
#include "cli/process/say.h"
#include "cli/record/folders.h"
#include "cli/record/recording.h"
#include "probe/plan.h"
#include "probe/program.h"

#define CALLER "probe-caller"

static struct plan_options wanted;
static char *output;
static char *sink_name;
static gboolean boost;
static gboolean verbose;
static gboolean cold_start;
static char *store;

static char **caller_command(const char *caller, const char *extra_option)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, caller, extra_option, NULL);
    plan_options_pass_on(&wanted, words);
    return g_strv_builder_end(words);
}

/*
 * The check runs in a process of its own, since a process that has loaded a libcuda cannot change
 * to another.
 */
static bool check_machine(const char *caller, GError **error)
{
    g_auto(GStrv) argv = caller_command(caller, "--check");
    g_autofree char *complaint = NULL;
    int wait_status;
    if (!g_spawn_sync(NULL, argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, NULL, &complaint, &wait_status,
                      error))
        return false;
    if (wait_status == 0)
        return true;
    if (WIFSIGNALED(wait_status))
        return fail(error, "the check of the GPU died: %s", g_strsignal(WTERMSIG(wait_status)));

    const char *prefix = CALLER ": ", *own_line = g_strrstr(g_strchomp(complaint), prefix);
    bool no_gpu = WEXITSTATUS(wait_status) == STATUS_NO_GPU && !wanted.replay;
    g_set_error_literal(error, CKSCOPE_ERROR, no_gpu ? STATUS_NO_GPU : STATUS_FAILED,
                        own_line ? own_line + strlen(prefix) : complaint);
    return false;
}

static bool choose_driver(const char *caller, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (check_machine(caller, &cause))
        return true;
    if (!g_error_matches(cause, CKSCOPE_ERROR, STATUS_NO_GPU))
        return fail(error, "%s", cause->message);
    wanted.replay = TRUE;
    if (!check_machine(caller, error))
        return false;
    say("%s, so this is a replay on the stand-in driver", cause->message);
    return true;
}

/* The report of a failed probe is what explains the failure. */
static bool conclude(const char *folder, int wait_status, GError **error)
{
    g_autofree char *word = shell_word(folder);
    if (WIFSIGNALED(wait_status)) {
        say("the probe was stopped; for what it recorded, see: ckscope report %s", word);
        child_exit_alike(wait_status);
    }
    if (wait_status != 0) {
        text_report_folder(stdout, folder, verbose, NULL);
        return fail(error, "the probe failed, for the reason given above; its trace is in %s",
                    word);
    }
    if (!text_report_folder(stdout, folder, verbose, error))
        return false;
    say("after each cycle the counter went on and every byte was intact");
    say("next: ckscope report %s --html report.html", word);
    return true;
}

static bool record_probe(char **argv, enum sink_choice sink, GError **error)
{
    struct recording_options options = {
        .folder = output, .sink = sink, .boost = boost, .store = store};
    struct recording *recording = recording_start(&options, error);
    if (!recording)
        return false;

    g_autofree char *folder = g_strdup(recording_folder(recording));
    int wait_status = 0;
    if (!recording_run(recording, argv, &wait_status, error))
        return false;
    return recording_stop(recording, error) && conclude(folder, wait_status, error);
}

static bool suits_cold_start(const struct plan *plan, enum sink_choice sink, GError **error)
{
    if (plan->shapes->len > 1)
        return fail_usage(error, "--cold-start takes one value of each option, and no lists");
    if (sink == SINK_LTTNG)
        return fail_usage(error, "--cold-start needs the spool, since CRIU cannot dump LTTng");
    return !boost || fail_usage(error, "--cold-start runs stock and store; leave --boost out");
}

/* The check of the machine must know where the bytes will go. */
static bool check_with_store(const char *caller, GError **error)
{
    if (!store || cold_start)
        return choose_driver(caller, error);
    struct store_folder folder = {0};
    bool passed = store_folder_prepare(&folder, store, error) &&
                  g_setenv("CKSCOPE_STORE", folder.absolute, TRUE) && choose_driver(caller, error);
    store_folder_give_up(&folder);
    store_folder_clear(&folder);
    return passed;
}

static bool run_probe(char **operands G_GNUC_UNUSED, GError **error)
{
    int sink = SINK_AUTO;
    g_auto(Plan) plan = {0};
    if ((sink_name && !parse_choice("--sink", SINK_CHOICES, sink_name, &sink, error)) ||
        !plan_parse(&wanted, wanted.replay, &plan, error) ||
        (cold_start && !suits_cold_start(&plan, sink, error)))
        return false;
    g_autofree char *caller = find_private_file(CALLER, error);
    if (!caller || !check_with_store(caller, error))
        return false;
    g_auto(GStrv) argv = caller_command(caller, NULL);
    return cold_start ? probe_cold_start(argv, output, store, verbose, error)
                      : record_probe(argv, sink, error);
}

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "Keep the trace in this new or empty folder (default: ckscope-DATE-TIME)", "DIR"},
    PLAN_OPTIONS(wanted),
    {"boost", 0, 0, G_OPTION_ARG_NONE, &boost, "Speed up the checkpoints and restores", NULL},
    STORE_OPTION(store),
    {"cold-start", 0, 0, G_OPTION_ARG_NONE, &cold_start,
     "Snapshot and restore it with CRIU, stock and then with the store (default: in /dev/shm)",
     NULL},
    {"sink", 0, 0, G_OPTION_ARG_STRING, &sink_name, "What carries the events, as for record",
     SINK_CHOICES},
    VERBOSE_OPTION(verbose),
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope probe --size 4G", "See where the time of a checkpoint goes on this machine"},
    {"ckscope probe --size 4G --boost", "See how much of it boost removes"},
    {"ckscope probe --size 4G --store /dev/shm/store", "Send the bytes to a file instead"},
    {"ckscope probe --size 4G --cold-start", "See what the store makes of a whole cold start"},
    {"ckscope probe --size 1G,2G,4G,8G --allocations 1,1024 --repeat 3",
     "Run a sweep and fit the cost model"},
    {"ckscope probe --ranks 2", "Checkpoint two processes at once"},
    {0},
};

const struct command probe_command = {
    .name = "probe",
    .summary = "Checkpoint a test workload and report where the time went",
    .description = "Starts a process that holds device memory and a counter, then locks, "
                   "checkpoints, restores and unlocks it under the tracer, and prints the report. "
                   "It fails unless the counter goes on where it stopped and every byte is "
                   "intact. With lists, it runs every combination. Where there is no GPU, it "
                   "replays the driver's behaviour on a stand-in, and says so.",
    .options = options,
    .examples = examples,
    .run = run_probe,
};
