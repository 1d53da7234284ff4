#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

#include "analysis/source/reader.h"
#include "cli/options/command.h"
#include "cli/options/values.h"
#include "cli/process/interruption.h"
#include "cli/process/say.h"
#include "cli/watch/http.h"
#include "cli/watch/keep.h"
#include "common/clock.h"

#define PAUSE_NS (500 * NS_PER_MS)
#define LONGEST_PAUSE_NS (10 * NS_PER_S)
#define PAUSE_PER_WORK 20 /* a spool of very many files is looked at less often */

#define TEXTFILE_AGE_NS (15 * NS_PER_S) /* so that its age tells whether we still run */
#define REPEAT_WARNINGS_NS (3600 * NS_PER_S)

static char *address;
static char *textfile;
static char *keep_size;
static char *hung_after;

struct watch {
    const char *folder;
    struct follower follower;
    struct live *live;
    struct writers *writers;
    struct metrics *metrics;
    struct http *http; /* or NULL */
    struct spool_state spool;

    GString *written; /* what the textfile was last given */
    int64_t written_ns;
    guint warnings_said;
    int64_t warnings_since_ns;
};

/* A bare number, meant as MiB or as a count of files, would delete nearly everything. */
static bool parse_keep(const char *text, uint64_t *bytes, GError **error)
{
    bool has_unit = strpbrk(text, G_CSET_a_2_z G_CSET_A_2_Z);
    return (parse_size(text, bytes) && *bytes >= (has_unit ? 1 : MIB)) ||
           fail_usage(error, "--keep cannot be '%s'; give a size with its unit, such as 500M or 2G",
                      text);
}

/* A server makes its spool when it starts, which may be after us. */
static bool check_folder(const char *folder, GError **error)
{
    struct stat status;
    if (stat(folder, &status) == 0)
        return S_ISDIR(status.st_mode) ||
               fail(error, "%s is no folder; name the servers' CKSCOPE_SPOOL", folder);
    int cause = errno;
    g_autofree char *whole = g_canonicalize_filename(folder, NULL);
    g_autofree char *parent = g_path_get_dirname(whole);
    return (cause == ENOENT && g_file_test(parent, G_FILE_TEST_IS_DIR)) ||
           fail(error, "cannot read %s: %s; name the servers' CKSCOPE_SPOOL", folder,
                g_strerror(cause));
}

/* The textfile is replaced by a rename, which would destroy a device or a link. */
static bool check_textfile(GError **error)
{
    struct stat status;
    if (g_str_equal(textfile, "-") || strstr(basename(textfile), SPOOL_SUFFIX) ||
        (lstat(textfile, &status) == 0 && !S_ISREG(status.st_mode)))
        return fail_usage(error,
                          "--textfile cannot be '%s'; name a plain file that may be replaced, such "
                          "as ckscope.prom",
                          textfile);
    return true;
}

static bool write_textfile(struct watch *watch, GError **error)
{
    g_autoptr(GString) text = metrics_text(watch->metrics);
    if (watch->written && g_string_equal(text, watch->written) &&
        monotonic_ns() - watch->written_ns < TEXTFILE_AGE_NS)
        return true;
    g_autoptr(GError) cause = NULL;
    if (!g_file_set_contents_full(textfile, text->str, (gssize)text->len,
                                  G_FILE_SET_CONTENTS_CONSISTENT, 0666, &cause)) {
        /* GLib's message names its temporary file, whose name changes each time. */
        const char *reason = strrchr(cause->message, ':');
        return fail(error, "cannot write %s%s", textfile, reason ?: "");
    }
    if (watch->written)
        g_string_free(watch->written, TRUE);
    watch->written = g_steal_pointer(&text);
    watch->written_ns = monotonic_ns();
    return true;
}

static void read_spool(struct watch *watch)
{
    metrics_begin_pass(watch->metrics);
    writers_look_again(watch->writers);
    follower_read(&watch->follower, watch->folder);
    live_end_pass(watch->live);

    struct spool_state *spool = &watch->spool;
    keep_within_limit(watch->folder, &watch->follower, watch->writers, spool);
    spool->is_readable = watch->follower.is_readable;
    spool->is_replayed = live_is_replayed(watch->live);
    spool->read_bytes = watch->follower.read_bytes;
    spool->lost_events = watch->follower.gaps + live_lost_events(watch->live);
    metrics_end_pass(watch->metrics, spool);
}

static void say_new_warnings(struct watch *watch)
{
    GPtrArray *warnings = watch->follower.warnings;
    for (; watch->warnings_said < warnings->len; watch->warnings_said++)
        say("%s", (const char *)warnings->pdata[watch->warnings_said]);
    if (monotonic_ns() - watch->warnings_since_ns >= REPEAT_WARNINGS_NS) {
        g_ptr_array_set_size(warnings, 0);
        watch->warnings_said = 0;
        watch->warnings_since_ns = monotonic_ns();
    }
}

static void serve_for(struct watch *watch, int64_t pause_ns)
{
    int64_t end_ns = monotonic_ns() + pause_ns;
    for (int64_t left_ns = pause_ns; left_ns > 0 && !interruption_is_pending();
         left_ns = end_ns - monotonic_ns()) {
        int timeout_ms = MIN(left_ns, PAUSE_NS) / NS_PER_MS + 1;
        if (watch->http)
            http_serve(watch->http, timeout_ms);
        else
            poll(NULL, 0, timeout_ms);
    }
}

static void follow_until_interrupted(struct watch *watch)
{
    for (int64_t work_ns = 0; !interruption_is_pending();) {
        say_new_warnings(watch);
        serve_for(watch, CLAMP(work_ns * PAUSE_PER_WORK, PAUSE_NS, LONGEST_PAUSE_NS));

        int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        read_spool(watch);
        g_autoptr(GError) error = NULL;
        if (textfile && !write_textfile(watch, &error))
            add_warning(watch->follower.warnings, "%s", error->message);
        work_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    }
}

static bool run(struct watch *watch, GError **error)
{
    if (address || !textfile) {
        watch->http = http_listen(address ?: DEFAULT_PORT, watch->metrics, error);
        if (!watch->http)
            return false;
    }
    /*
     * All that the spool has is counted before anything is shown, or a restart would look like a
     * reset of the counters. That takes two passes, and nothing is deleted until we are sure to
     * run.
     */
    uint64_t limit_bytes = watch->spool.limit_bytes;
    watch->spool.limit_bytes = 0;
    read_spool(watch);
    read_spool(watch);
    if (textfile && !write_textfile(watch, error))
        return false;
    watch->spool.limit_bytes = limit_bytes;

    signal(SIGPIPE, SIG_IGN);
    interruption_defer();
    if (watch->http)
        say("serving %s", http_url(watch->http));
    if (textfile)
        say("writing %s", textfile);
    follow_until_interrupted(watch);
    interruption_collect();
    return true;
}

static bool run_watch(char **folders, GError **error)
{
    struct watch watch = {.folder = folders[0], .warnings_since_ns = monotonic_ns()};
    int64_t hung_after_ns;
    if ((keep_size && !parse_keep(keep_size, &watch.spool.limit_bytes, error)) ||
        !parse_timeout("--hung-after", hung_after ?: "2min", &hung_after_ns, error) ||
        (textfile && !check_textfile(error)) || !check_folder(watch.folder, error))
        return false;

    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    watch.metrics = metrics_new(hung_after_ns);
    watch.writers = writers_new();
    struct live_listener listener = metrics_listener(watch.metrics);
    listener.writers = watch.writers;
    listener.may_writer_return = writers_may_return;
    listener.has_writer_left = writers_has_left;
    watch.live = live_new(listener);
    watch.follower =
        (struct follower){.handle = live_take, .context = watch.live, .warnings = warnings};
    follower_init(&watch.follower);

    bool done = run(&watch, error);

    g_clear_pointer(&watch.http, http_close);
    if (watch.written)
        g_string_free(watch.written, TRUE);
    live_free(watch.live);
    follower_clear(&watch.follower);
    writers_free(watch.writers);
    metrics_free(watch.metrics);
    return done;
}

static const GOptionEntry options[] = {
    {"listen", 0, 0, G_OPTION_ARG_STRING, &address,
     "Serve /metrics here (default: 127.0.0.1:" DEFAULT_PORT ", unless there is a --textfile)",
     "ADDRESS:PORT"},
    {"textfile", 0, 0, G_OPTION_ARG_FILENAME, &textfile,
     "Keep the metrics in this file, for the node exporter", "FILE"},
    {"keep", 0, 0, G_OPTION_ARG_STRING, &keep_size,
     "Delete the oldest spool files that no live process writes, down to this size", "SIZE"},
    {"hung-after", 0, 0, G_OPTION_ARG_STRING, &hung_after,
     "Count an operation as hung once it has had no event for so long (default: 2min)", "DURATION"},
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope watch /var/spool/ckscope --keep 1G", "Serve on loopback, and bound the spool"},
    {"ckscope watch spool --listen 0.0.0.0:" DEFAULT_PORT, "Let a Prometheus elsewhere scrape it"},
    {"ckscope watch spool --textfile ckscope.prom", "Write a file, and open no port"},
    {0},
};

const struct command watch_command = {
    .name = "watch",
    .summary = "Follow a spool, and give its figures to Prometheus",
    .description = "Counts the operations that are in the spool DIR, and then each new one, until "
                   "it is interrupted: durations, bytes, failures by cause, what is running or "
                   "hung, and the store's state, each by the server's CKSCOPE_LABELS.",
    .operands = "DIR",
    .reads_traces = true,
    .options = options,
    .examples = examples,
    .run = run_watch,
};
