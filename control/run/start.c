#include "control/run/start.h"

#include <stdio.h>
#include <unistd.h>

#include "common/clock.h"
#include "tracepoints/schema.h"

struct start this_start;
const struct placement own_placement = {.streams = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}};

void start_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    this_start.run->options.job.observer.note(line);
}

void start_blame(enum start_cause cause, char *why)
{
    this_start.outcome.cause = cause;
    g_free(this_start.why);
    this_start.why = why;
}

static void keep_quiet(const char *line G_GNUC_UNUSED)
{
}

static void keep_watch(const char *progress G_GNUC_UNUSED)
{
    if (shelf_is_unfinished(this_start.state->entry))
        shelf_mark_used(this_start.state->entry); /* a sign of life for the starts that wait */
    if (this_start.reads) {
        reads_collect(this_start.reads);
        visitors_collect(this_start.visitors);
    }
}

static bool never(void)
{
    return false;
}

struct job start_new_job(void)
{
    struct job_options options = this_start.run->options.job;
    options.private_dir = g_strdup(options.private_dir);
    options.hook_environment = this_start.recipe.hook_environment;
    options.hides_hooks = this_start.reads;
    options.observer = (struct job_observer){keep_quiet, keep_watch, never};
    return job_new(options);
}

const char *start_spool(void)
{
    return g_environ_getenv(this_start.recipe.environment, "CKSCOPE_SPOOL");
}

char *start_tag(void)
{
    GBytes *key = this_start.run->options.registry->key;
    const char *recipe = this_start.recipe.key;
    return key ? g_compute_hmac_for_string(G_CHECKSUM_SHA256, g_bytes_get_data(key, NULL),
                                           g_bytes_get_size(key), recipe, -1)
               : g_strdup(recipe);
}

void start_announce(struct job *job, enum start_kind kind)
{
    dprintf(this_start.run->news, "%s\n", start_kind_name(kind));
    this_start.state->is_announced = true;
    this_start.outcome.kind = kind;
    this_start.outcome.duration_ns = monotonic_ns() - this_start.run->began_ns;
    this_start.outcome.reason = this_start.why ?: "";
    if (job->trace)
        job_trace_note_start(job->trace, this_start.outcome);
}

char *start_describe_failure(const struct job *job, const GError *failure, const char *entry)
{
    const struct obstacle *first = job->obstacles->len ? job->obstacles->pdata[0] : NULL;
    const char *message = first ? first->error->message : failure->message;
    g_autoptr(GRegex) log = g_regex_new(" \\(log: (.*?)\\)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) beside_the_point =
        g_regex_new(" \\(log: .*?\\)|^the server runs as pid \\d+, but |, or go on with --force|"
                    "; (the restored processes|copy the snapshot|put the old|put it back|"
                    "restore it|push the snapshot|raise --timeout).*",
                    G_REGEX_RAW, 0, NULL);
    g_autofree char *short_message =
        g_regex_replace_literal(beside_the_point, message, -1, 0, "", 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *from =
        g_regex_match(log, message, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    g_autofree char *to = g_build_filename(entry, CRIU_LOG, NULL);
    g_autofree char *text = NULL;
    if (from && g_file_get_contents(from, &text, NULL, NULL) &&
        g_file_set_contents_full(to, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL))
        return g_strdup_printf("%s (log: %s)", short_message, to);
    return g_steal_pointer(&short_message);
}

bool start_go_on_as_keeper(void)
{
    pid_t keeper = fork();
    if (keeper > 0)
        _exit(0);
    return keeper == 0;
}
