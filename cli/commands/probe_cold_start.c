#include "cli/commands/probe_cold_start.h"

#include <errno.h>
#include <sys/wait.h>

#include "analysis/render/text.h"
#include "cli/process/child.h"
#include "cli/process/say.h"
#include "cli/record/folders.h"
#include "cli/record/recording.h"
#include "control/criu/criu.h"
#include "control/files/scratch.h"

#define DEFAULT_PLACE "/dev/shm"

struct cold_start {
    char **argv;
    char *stock, *store; /* the two traces */
    int wait_status;
};

static char **caller_command(char **caller, const char *work)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *snapshot = g_build_filename(work, "snapshot", NULL);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_addv(words, (const char **)caller);
    g_strv_builder_add_many(words, "--ckscope", self, "--snapshot", snapshot, NULL);
    return g_strv_builder_end(words);
}

static bool record(struct cold_start *run, const char *folder, const char *store, GError **error)
{
    struct recording_options options = {.folder = folder, .sink = SINK_SPOOL, .store = store};
    struct recording *recording = recording_start(&options, error);
    if (!recording)
        return false;
    if (!recording_run(recording, run->argv, &run->wait_status, error))
        return false;
    g_autofree char *word = shell_word(folder);
    return recording_stop(recording, error) &&
           (run->wait_status == 0 ||
            fail(error, "the probe failed, for the reason given above; its trace is in %s", word));
}

static bool report(const struct cold_start *run, bool verbose, GError **error)
{
    g_autoptr(Report) stock = report_load(run->stock, LOAD_TOTALS, error);
    g_autoptr(Report) store = stock ? report_load(run->store, LOAD_TOTALS, error) : NULL;
    g_autoptr(Comparison) comparison = store ? comparison_new(stock, store, NO_LIMIT, error) : NULL;
    if (!comparison)
        return false;
    text_comparison(stdout, comparison, run->stock, run->store, verbose);
    g_autofree char *word = shell_word(run->store);
    say("after each restore the counter went on and every byte was intact");
    say("next: ckscope report %s", word);
    return true;
}

static bool run_both_ways(char **caller, const char *traces, const char *place, bool verbose,
                          GError **error)
{
    g_autofree char *work = g_build_filename(place, "ckscope-XXXXXX", NULL);
    if (!g_mkdtemp(work))
        return fail(error, "cannot make a folder in %s: %s; name another with --store", place,
                    g_strerror(errno));
    g_auto(GStrv) argv = caller_command(caller, work);
    g_autofree char *stock = g_build_filename(traces, "stock", NULL);
    g_autofree char *store = g_build_filename(traces, "store", NULL);
    struct cold_start run = {.argv = argv, .stock = stock, .store = store};

    /* The user's own settings are for the second run: CKSCOPE_BOOST=force may be among them. */
    g_autofree char *boost = g_strdup(g_getenv("CKSCOPE_BOOST") ?: "");
    g_unsetenv("CKSCOPE_BOOST");
    g_unsetenv("CKSCOPE_STORE");
    bool recorded = record(&run, stock, NULL, error) && g_setenv("CKSCOPE_BOOST", boost, TRUE) &&
                    record(&run, store, work, error);
    scratch_remove(work);
    if (WIFSIGNALED(run.wait_status))
        child_exit_alike(run.wait_status);
    return recorded && report(&run, verbose, error);
}

bool probe_cold_start(char **caller, const char *output, const char *store, bool verbose,
                      GError **error)
{
    if (!criu_program().path)
        return fail(error, "a cold start needs CRIU 4.2 or newer on the PATH, and root");
    struct store_folder place = {0};
    struct trace_folder traces = {0};
    bool done = store_folder_prepare(&place, store ? store : DEFAULT_PLACE, error) &&
                trace_folder_claim(&traces, output, error);
    if (done) {
        done = run_both_ways(caller, traces.name, place.absolute, verbose, error);
        trace_folder_give_up(&traces); /* its two subfolders are the recordings */
    }
    store_folder_give_up(&place);
    store_folder_clear(&place);
    trace_folder_clear(&traces);
    return done;
}
