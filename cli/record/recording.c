#include "cli/record/recording.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/tracecompass/tracecompass.h"
#include "cli/lttng/keeper.h"
#include "cli/process/child.h"
#include "cli/process/install_paths.h"
#include "cli/process/interruption.h"
#include "cli/process/say.h"
#include "cli/record/folders.h"
#include "common/setting.h"
#include "common/warn.h"
#include "control/criu/criu.h"
#include "control/files/scratch.h"
#include "tracepoints/sink.h"

#define PRELOAD_SEPARATORS ": "

struct recording {
    struct trace_folder folder;
    char *events; /* the sink's subfolder */
    struct store_folder store;
    char **environment;
    pid_t child;
    bool shares_preload;   /* LD_PRELOAD named other libraries already */
    char *preload_alias;   /* a link to the preload's folder, where its own path will not do */
    struct keeper *keeper; /* NULL with the spool */
};

/* NULL removes the variable. */
static void recording_setenv(struct recording *recording, const char *name, const char *value)
{
    if (value)
        recording->environment = g_environ_setenv(recording->environment, name, value, TRUE);
    else
        recording->environment = g_environ_unsetenv(recording->environment, name);
}

/* The loader splits LD_PRELOAD at spaces and colons, and has no way to quote them. */
static char *find_loadable_preload(struct recording *recording, GError **error)
{
    g_autofree char *preload = find_preload_library(error);
    if (!preload || !strpbrk(preload, PRELOAD_SEPARATORS))
        return g_steal_pointer(&preload);

    g_autofree char *libdir = g_path_get_dirname(preload);
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *alias = g_strconcat("/tmp/ckscope-lib-", unique, NULL);
    if (symlink(libdir, alias) != 0) {
        (void)fail(error, "LD_PRELOAD cannot name '%s'; move it to a path without spaces or colons",
                   preload);
        return NULL;
    }
    recording->preload_alias = g_steal_pointer(&alias);
    return g_build_filename(recording->preload_alias, PRELOAD_NAME, NULL);
}

/*
 * ASan aborts unless its runtime is loaded first, and our preload comes before it. That is
 * harmless, so ASan's check is turned off.
 */
static void allow_before_asan(struct recording *recording)
{
    const char *own = g_getenv("ASAN_OPTIONS"); /* the user's options go last, and so win */
    g_autofree char *options = g_strjoin(":", "verify_asan_link_order=0", own, NULL);
    recording_setenv(recording, "ASAN_OPTIONS", options);
}

/* Our preload goes last, since libasan must be first, and replaces any other libckscope.so. */
static bool add_preload(struct recording *recording, GError **error)
{
    g_autofree char *preload = find_loadable_preload(recording, error);
    if (!preload)
        return false;

    const char *inherited = g_getenv("LD_PRELOAD");
    g_auto(GStrv) entries = g_strsplit_set(inherited ? inherited : "", PRELOAD_SEPARATORS, -1);
    g_autoptr(GString) list = g_string_new(NULL);
    for (char **entry = entries; *entry; entry++) {
        if (**entry && !g_str_equal(basename(*entry), PRELOAD_NAME))
            g_string_append_printf(list, "%s:", *entry);
    }
    recording->shares_preload = list->len > 0;
    if (!recording->shares_preload)
        allow_before_asan(recording);
    recording_setenv(recording, "LD_PRELOAD", g_string_append(list, preload)->str);
    return true;
}

/* The recording chooses the sink. */
static void drop_sink_settings(struct recording *recording)
{
    if (!setting_is("CKSCOPE_SPOOL", ""))
        setting_ignore("CKSCOPE_SPOOL", "the events go into the recording's folder");
    if (!setting_is_on("CKSCOPE_TRACE", true))
        setting_ignore("CKSCOPE_TRACE", "the command line asks for a trace");
    recording_setenv(recording, "CKSCOPE_SPOOL", NULL);
    recording_setenv(recording, "CKSCOPE_SPOOL_FALLBACK", NULL);
    recording_setenv(recording, "CKSCOPE_TRACE", NULL);
}

static void turn_boost_on(struct recording *recording)
{
    if (setting_is("CKSCOPE_BOOST", "force"))
        return;
    if (!setting_is_on("CKSCOPE_BOOST", true))
        setting_ignore("CKSCOPE_BOOST", "the command line asks for boost");
    recording_setenv(recording, "CKSCOPE_BOOST", "1");
}

static bool add_store(struct recording *recording, const char *name, GError **error)
{
    if (!store_folder_prepare(&recording->store, name, error))
        return false;
    recording_setenv(recording, "CKSCOPE_STORE", recording->store.absolute);
    return true;
}

static const char *place_events(struct recording *recording, const char *name)
{
    g_free(recording->events);
    recording->events = g_build_filename(recording->folder.absolute, name, NULL);
    return recording->events;
}

static bool start_spool(struct recording *recording, const char *reason, GError **error)
{
    const char *spool = place_events(recording, "spool");
    if (mkdir(spool, 0777) != 0)
        return fail(error, "cannot create '%s': %s", spool, g_strerror(errno));
    recording_setenv(recording, "CKSCOPE_SPOOL", spool);
    say("recording into %s with the spool%s%s", recording->folder.name, reason ? ", because " : "",
        reason ? reason : "");
    return true;
}

static bool start_lttng(struct recording *recording, GError **error)
{
    const char *output = place_events(recording, "lttng");
    recording->keeper = keeper_start(output, &recording->environment, error);
    if (!recording->keeper)
        return false;
    g_autofree char *fallback = g_build_filename(recording->folder.absolute, "spool", NULL);
    recording_setenv(recording, "CKSCOPE_SPOOL_FALLBACK", fallback);
    say("recording into %s with LTTng", recording->folder.name);
    return true;
}

static bool start_sink(struct recording *recording, enum sink_choice sink, GError **error)
{
    if (sink == SINK_SPOOL)
        return start_spool(recording, NULL, error);

    if (sink == SINK_AUTO && criu_is_on_path())
        return start_spool(recording, "criu is on the PATH and cannot dump a process on LTTng",
                           error);

    g_autoptr(GError) cause = NULL;
    if (start_lttng(recording, &cause))
        return true;
    if (sink == SINK_AUTO)
        return start_spool(recording, cause->message, error);
    return fail(error, "%s, or use --sink spool", cause->message);
}

static void recording_free(struct recording *recording)
{
    if (recording->preload_alias)
        unlink(recording->preload_alias);
    g_free(recording->preload_alias);
    g_free(recording->events);
    g_strfreev(recording->environment);
    store_folder_clear(&recording->store);
    trace_folder_clear(&recording->folder);
    g_free(recording);
}

/* Leaves the folder as it was found. */
static void recording_abandon(struct recording *recording)
{
    if (recording->keeper)
        keeper_stop(recording->keeper, NULL);
    scratch_remove(recording->events);
    store_folder_give_up(&recording->store);
    trace_folder_give_up(&recording->folder);
    recording_free(recording);
}

static struct recording *start(const struct recording_options *options, GError **error)
{
    struct recording *recording = g_new0(struct recording, 1);
    recording->environment = g_get_environ();
    drop_sink_settings(recording);
    if (options->boost || options->store)
        turn_boost_on(recording);
    if (options->labels)
        recording_setenv(recording, "CKSCOPE_LABELS", options->labels);
    if (options->detail)
        recording_setenv(recording, "CKSCOPE_DETAIL", options->detail);
    warn_of_earlier_problem();

    if (add_preload(recording, error) &&
        trace_folder_claim(&recording->folder, options->folder, error)) {
        if ((!options->store || add_store(recording, options->store, error)) &&
            tracecompass_write(recording->folder.absolute, error) &&
            start_sink(recording, options->sink, error))
            return recording;
        store_folder_give_up(&recording->store);
        trace_folder_give_up(&recording->folder);
    }
    recording_free(recording);
    return NULL;
}

/*
 * Ctrl-C is put off until the start has ended and can be undone, or the next try would refuse the
 * folder.
 */
struct recording *recording_start(const struct recording_options *options, GError **error)
{
    interruption_defer();
    struct recording *recording = start(options, error);
    int interruption = interruption_collect();
    if (!interruption)
        return recording;
    if (recording)
        recording_abandon(recording);
    child_exit_alike(W_EXITCODE(0, interruption));
}

const char *recording_folder(const struct recording *recording)
{
    return recording->folder.name;
}

bool recording_run(struct recording *recording, char **argv, int *wait_status, GError **error)
{
    if (recording->shares_preload)
        say("LD_PRELOAD is now a list that ends with " PRELOAD_NAME
            "; a program that takes it for one path will fail");
    if (child_run(argv, recording->environment, &recording->child, wait_status, error))
        return true;
    recording_abandon(recording);
    return false;
}

/* The event goes to the spool, which can stand beside LTTng's trace and has nothing to wait for. */
void recording_note_exit(struct recording *recording, int wait_status)
{
    g_autofree char *spool = g_build_filename(recording->folder.absolute, "spool", NULL);
    mkdir(spool, 0777);
    g_setenv("CKSCOPE_SPOOL", spool, TRUE);
    g_unsetenv("CKSCOPE_TRACE");
    sink_configure("");
    sink_set_quiet(true);

    struct event_origin origin;
    struct event_exit end = {recording->child, WTERMSIG(wait_status), WEXITSTATUS(wait_status)};
    if (!sink_open("", &origin))
        return;
    sink_emit_from(origin, DEPTH_INSTANT, (struct event){.id = EVENT_EXIT, .exit = end});
    sink_close();
}

bool recording_stop(struct recording *recording, GError **error)
{
    bool complete = !recording->keeper || keeper_stop(recording->keeper, error);
    recording_free(recording);
    return complete;
}
