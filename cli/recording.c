#include "cli/recording.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/tracecompass/tracecompass.h"
#include "cli/child.h"
#include "cli/command.h"
#include "cli/interruption.h"
#include "cli/lttng/keeper.h"
#include "cli/parts.h"
#include "cli/trace_folder.h"
#include "control/scratch.h"

#define PRELOAD_SEPARATORS ": "

struct recording {
    struct trace_folder folder;
    char *events; /* the sink's folder in it */
    char **environment;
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
    g_autofree char *preload = parts_find_preload(error);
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

/* After the user's own, one of which may have to be first (libasan), and in place of a twin. */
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
    recording_setenv(recording, "LD_PRELOAD", g_string_append(list, preload)->str);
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
    if (recording->keeper)
        say("recording into %s with LTTng", recording->folder.name);
    return recording->keeper;
}

static bool start_sink(struct recording *recording, enum sink_choice sink, GError **error)
{
    if (sink == SINK_SPOOL)
        return start_spool(recording, NULL, error);

    g_autofree char *criu = g_find_program_in_path("criu");
    if (sink == SINK_AUTO && criu)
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
    trace_folder_clear(&recording->folder);
    g_free(recording);
}

static struct recording *start(const struct recording_options *options, GError **error)
{
    struct recording *recording = g_new0(struct recording, 1);
    recording->environment = g_get_environ();
    recording_setenv(recording, "CKSCOPE_SPOOL", NULL);
    recording_setenv(recording, "CKSCOPE_TRACE", NULL);
    if (options->boost && g_strcmp0(g_getenv("CKSCOPE_BOOST"), "force") != 0)
        recording_setenv(recording, "CKSCOPE_BOOST", "1");

    if (add_preload(recording, error) &&
        trace_folder_claim(&recording->folder, options->folder, error)) {
        if (tracecompass_write(recording->folder.absolute, error) &&
            start_sink(recording, options->sink, error))
            return recording;
        trace_folder_give_up(&recording->folder);
    }
    recording_free(recording);
    return NULL;
}

/* LTTng takes a moment to start. Left as it is, the folder would be refused at the next try. */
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
    return child_run(argv, recording->environment, wait_status, error);
}

void recording_abandon(struct recording *recording)
{
    if (recording->keeper)
        keeper_stop(recording->keeper, NULL);
    scratch_remove(recording->events);
    trace_folder_give_up(&recording->folder);
    recording_free(recording);
}

bool recording_stop(struct recording *recording, GError **error)
{
    bool complete = !recording->keeper || keeper_stop(recording->keeper, error);
    recording_free(recording);
    return complete;
}
