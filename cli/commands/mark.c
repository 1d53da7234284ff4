#include <errno.h>
#include <unistd.h>

#include "cli/options/command.h"
#include "cli/process/install_paths.h"
#include "common/setting.h"
#include "common/sysfile.h"
#include "control/criu/criu.h"
#include "control/job/trace_output.h"
#include "tracepoints/sink.h"

#define NAME_A_FOLDER "name a folder with -o or CKSCOPE_SPOOL"

static char *folder;

static pid_t pid_in(const char *variable)
{
    return MAX(sysfile_number(g_getenv(variable) ?: ""), 0);
}

/* CRIU's service lacks the user's environment, but the server that it dumps names its spool. */
static char *spool_of_tree(pid_t root)
{
    g_autoptr(Server) server = root ? server_find(root, NULL) : NULL;
    const struct rank *rank = server ? server_first_rank(server) : NULL;
    return rank && rank->setup.spool ? process_path(rank->process.pid, rank->setup.spool) : NULL;
}

static bool choose_sink(pid_t root, GError **error)
{
    if (folder && !trace_output_make(folder, g_getenv("CKSCOPE_SPOOL")))
        return fail(error, "cannot create '%s': %s", folder, g_strerror(errno));
    if (folder)
        g_unsetenv("CKSCOPE_TRACE"); /* that setting is meant for the server */
    g_autofree char *found =
        !folder && setting_is("CKSCOPE_SPOOL", "") ? spool_of_tree(root) : NULL;
    if (folder || found)
        g_setenv("CKSCOPE_SPOOL", folder ? folder : found, TRUE);
    g_autofree char *private_dir = find_private_file("", error);
    if (private_dir)
        sink_configure(private_dir);
    return private_dir;
}

static bool run_mark(char **operands, GError **error)
{
    /* People type "Ready" too. */
    g_autofree char *name = g_strstrip(g_ascii_strdown(operands[0], -1));
    const char *images = g_getenv("CRTOOLS_IMAGE_DIR");
    bool ends_memory = g_str_equal(name, "post-dump") || g_str_equal(name, "post-restore");
    struct event_mark mark = {
        .name = name,
        .target_pid = pid_in("CRTOOLS_INIT_PID"),
        .criu_pid = pid_in("CKSCOPE_CRIU_PID"),
        .bytes = images && ends_memory ? criu_image_bytes(images) : 0,
    };
    if (!*name)
        return fail_usage(error, "mark needs NAME, as in 'ckscope mark ready'");
    if (!choose_sink(mark.target_pid, error))
        return false;
    if (!sink_is_wanted())
        return true;
    struct event_origin origin;
    if (!sink_open("", &origin))
        return fail(error, "the mark is lost; " NAME_A_FOLDER);
    sink_emit_from(origin, DEPTH_INSTANT, (struct event){.id = EVENT_MARK, .mark = mark});
    sink_close();
    return !sink_awaits_session() ||
           fail(error, "the mark is lost: no LTTng session records it; " NAME_A_FOLDER);
}

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &folder,
     "Add the mark to this folder (default: CKSCOPE_SPOOL, or else LTTng)", "DIR"},
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope mark ready -o trace", "End the timeline of a cold start made with your own tooling"},
    {0},
};

const struct command mark_command = {
    .name = "mark",
    .summary = "Put a moment of your own tooling on the timeline",
    .description =
        "'start' begins a transition, 'ready' ends one, and any other NAME begins a stage "
        "of that name. CRIU marks its own stages when it is given ckscope-criu-hook as "
        "its --action-script.",
    .operands = "NAME",
    .options = options,
    .examples = examples,
    .run = run_mark,
};
