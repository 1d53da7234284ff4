#include "cli/commands/job_command.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "analysis/render/json.h"
#include "analysis/render/screen.h"
#include "analysis/render/transition.h"
#include "cli/options/values.h"
#include "cli/process/child.h"
#include "cli/process/install_paths.h"
#include "cli/process/interruption.h"
#include "cli/process/say.h"
#include "common/clock.h"
#include "control/server/json_values.h"
#include "probe/progress.h"

#define PROGRESS_DELAY (300 * NS_PER_MS)

struct job_flags job_flags;
static int64_t start_ns;
static bool shows_progress;

static void erase_progress(void)
{
    if (shows_progress)
        progress_show_line("");
    shows_progress = false;
}

static void note(const char *line)
{
    erase_progress();
    say("%s", line);
}

static void show_progress(const char *line)
{
    int64_t spent_ns = monotonic_ns() - start_ns;
    if (spent_ns < PROGRESS_DELAY || !progress_has_terminal())
        return;
    g_autofree char *safe = printable(line, false);
    g_autofree char *whole =
        g_strdup_printf("%5.1f s  %s%s", (double)spent_ns / NS_PER_S,
                        interruption_is_pending() ? "stopping after " : "", safe);
    progress_show_line(whole);
    shows_progress = true;
}

bool job_command_prepare(struct job_options *options, const char *pid, GError **error)
{
    static char *no_options[] = {NULL};
    options->criu_options = options->criu_options ? options->criu_options : no_options;
    options->trace = job_flags.trace;
    options->only_checks = job_flags.check;
    options->force = job_flags.force;
    options->keep_store = job_flags.keep_store;
    options->leave_running = job_flags.leave_running;
    options->device_map = job_flags.device_map;
    options->ready = job_flags.ready;
    options->before_snapshot = job_flags.before_snapshot;
    options->after_restore = job_flags.after_restore;
    options->observer = (struct job_observer){note, show_progress, interruption_is_pending};
    return (!pid || parse_pid("PID", pid, &options->pid, error)) &&
           parse_timeout("--timeout", job_flags.timeout ?: "10s", &options->timeout_ns, error) &&
           parse_timeout("--ready-timeout", job_flags.ready_timeout ?: "2min",
                         &options->ready_timeout_ns, error) &&
           (options->private_dir = find_private_file("", error));
}

/* Real time may be set while the command runs. */
#define CLOCK_SLACK_NS (60 * NS_PER_S)

/*
 * The server has been acted on, so a missing report fails the command only if JSON was asked for or
 * the output cannot be written.
 */
static bool print_report(const struct job *job, bool done, GError **error)
{
    int64_t since_ns = g_get_real_time() * NS_PER_US - (monotonic_ns() - start_ns) - CLOCK_SLACK_NS;
    g_autoptr(GError) problem = NULL;
    if (job->trace && (done || job_flags.json) &&
        !print_transition(stdout, job_trace_folder(job->trace), job_trace_op(job->trace), since_ns,
                          job_flags.json, job_flags.verbose, &problem)) {
        if (done && (job_flags.json || ferror(stdout)))
            return fail(error, "all else is done, but there is no report: %s", problem->message);
        say("there is no report: %s", problem->message);
    }
    g_autofree char *advice = done ? job_advice(job) : NULL;
    if (advice)
        say("%s", advice);
    return true;
}

static json_t *obstacle_to_json(const struct obstacle *obstacle)
{
    const char *message = obstacle->error->message, *end = g_strrstr(message, REMEDY_SEPARATOR);
    g_autofree char *cause = end ? g_strndup(message, end - message) : g_strdup(message);
    return json_pack("{ss so so}", "id", obstacle->id, "cause", text_to_json(cause), "remedy",
                     text_to_json(end ? end + strlen(REMEDY_SEPARATOR) : NULL));
}

/* The obstacles are the answer to --check, and so go to stdout. */
static bool print_obstacles(const struct job *job, GError **error)
{
    unsigned count = job->obstacles->len;
    if (job_flags.json) {
        json_t *list = json_array();
        FOR_EACH (struct obstacle, obstacle, job->obstacles)
            json_array_append_new(list, obstacle_to_json(obstacle));
        json_print(stdout, json_pack("{si sb so}", "schema", JSON_SCHEMA_VERSION, "ok", !count,
                                     "obstacles", list));
    } else {
        g_auto(GStrv) lines = obstacles_describe(job->obstacles);
        for (char **line = lines; *line; line++) {
            g_autofree char *safe = printable(*line, g_get_charset(NULL));
            printf("- %s\n", safe);
        }
        if (!count)
            puts("Nothing is in the way.");
    }
    return !count || fail(error, "%u obstacle%s in the way", count, count == 1 ? " is" : "s are");
}

static void ignore(int number G_GNUC_UNUSED)
{
}

bool job_command_run(bool (*run)(struct job *, GError **), struct job_options options,
                     const char *pid, GError **error)
{
    if (!job_command_prepare(&options, pid, error))
        return false;
    /* A closed output must not end us half way. Children would inherit SIG_IGN, but no handler. */
    signal(SIGPIPE, ignore);
    signal(SIGCHLD, SIG_DFL);
    start_ns = monotonic_ns();

    struct job job = job_new(options);
    interruption_defer();
    bool done = run(&job, error);
    int interruption = interruption_collect();
    erase_progress();
    bool is_reported = options.only_checks ? done && print_obstacles(&job, error)
                                           : print_report(&job, done, error);
    job_clear(&job);
    if (interruption && !done) {
        say("%s", (*error)->message);
        child_exit_alike(W_EXITCODE(0, interruption));
    }
    return done && is_reported;
}
