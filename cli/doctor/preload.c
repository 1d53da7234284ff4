#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/doctor/checks.h"
#include "cli/doctor/store_trial.h"
#include "cli/doctor/verdict.h"
#include "control/criu/criu.h"

#define KEEP_IT                                                                                    \
    "have the launcher add to LD_PRELOAD, or list " PRELOAD_NAME " in /etc/ld.so.preload"

static void check_spool(pid_t pid, const char *spool)
{
    g_autofree char *as_it_sees = process_path(pid, spool);
    int trial = store_trial_create(as_it_sees, pid);
    if (trial >= 0) {
        close(trial);
        verdict_ok("sink", "the spool, in %s", spool);
    } else if (errno == ENOENT) {
        verdict_warning("sink", "create the folder, writable for the process",
                        "the spool, but %s does not exist", spool);
    } else {
        verdict_warning("sink", "make the folder writable for the process",
                        "the spool, but no file can be made in %s: %s", spool, g_strerror(errno));
    }
}

static void check_lttng_sink(bool loaded)
{
    const char *when = loaded ? "loaded" : "to be loaded at the first operation";
    if (criu_is_on_path())
        verdict_warning("sink", "restart it under 'ckscope record --sink spool'",
                        "LTTng, %s; CRIU cannot dump a process on this sink", when);
    else
        verdict_ok("sink", "LTTng, %s", when);
}

static void explain_failed_lttng(const struct setup *setup)
{
    verdict_warning("sink", "its log has the cause; restart it with CKSCOPE_SPOOL=DIR",
                    "%s%s, since LTTng could not start%s", setup->spool ? "the spool, in " : "none",
                    setup->spool ?: "",
                    setup->has_loaded_lttng ? "; CRIU cannot dump a process that has loaded it"
                                            : "");
}

static void check_sink(pid_t pid, const struct setup *setup)
{
    if (setup->lttng_failed)
        explain_failed_lttng(setup);
    else if (setup->sink == SETUP_LTTNG)
        check_lttng_sink(setup->has_loaded_lttng);
    else if (setup->sink == SETUP_SPOOL)
        check_spool(pid, setup->spool);
    else if (setup->sink == SETUP_NO_SINK)
        verdict_warning("sink", "restart it without that setting", "none: CKSCOPE_TRACE is off");
    else
        verdict_unknown("sink", "ask as root, or restart it with this release's preload",
                        "neither its preload nor its environment says");
}

/* Our entry in a value of LD_PRELOAD, or NULL. */
static char *find_entry(const char *preloads)
{
    g_auto(GStrv) entries = g_strsplit_set(preloads ? preloads : "", ": ", -1);
    for (char **entry = entries; *entry; entry++)
        if (g_str_equal(basename(*entry), PRELOAD_NAME))
            return g_strdup(*entry);
    return NULL;
}

static void explain_ignored_entry(pid_t pid, const char *entry)
{
    g_autofree char *as_it_sees = process_path(pid, entry);
    if (strchr(entry, '/') && !g_file_test(as_it_sees, G_FILE_TEST_EXISTS))
        verdict_problem("preload", "correct the path, or mount the library into its container",
                        "not loaded: LD_PRELOAD names %s, which it does not have", entry);
    else
        verdict_problem("preload", "look for the loader's message at the start of its log",
                        "not loaded, though LD_PRELOAD names it: the program is static, setuid or "
                        "has capabilities, or the library does not load there");
}

/* The process's nearest ancestor that has the preload, or hands it out; or 0. */
static pid_t find_preloaded_ancestor(const struct process_stat *process)
{
    struct process_stat above;
    for (pid_t pid = process->parent; process_stat(pid, &above); pid = above.parent) {
        g_autoptr(GArray) mappings = process_mappings(pid);
        if (g_str_equal(above.name, "ckscope") ||
            (mappings && mappings_find(mappings, PRELOAD_NAME)))
            return pid;
    }
    return 0;
}

static void explain_missing_preload(const struct process_stat *process)
{
    g_auto(GStrv) environment = process_environment(process->pid);
    const char *preloads = g_environ_getenv(environment, "LD_PRELOAD");
    g_autofree char *entry = find_entry(preloads);
    bool has_settings = g_environ_getenv(environment, "CKSCOPE_SPOOL") ||
                        g_environ_getenv(environment, "CKSCOPE_RECORDING");
    pid_t ancestor = entry || has_settings ? 0 : find_preloaded_ancestor(process);
    if (entry)
        explain_ignored_entry(process->pid, entry);
    else if (has_settings)
        verdict_problem("preload", KEEP_IT,
                        "not loaded: it has ckscope's settings, but a launcher has %s LD_PRELOAD",
                        preloads ? "replaced" : "dropped");
    else if (ancestor)
        verdict_problem("preload", KEEP_IT ", and pass on the CKSCOPE_ variables",
                        "not loaded: it was lost below pid %d, where a launcher dropped the "
                        "environment, as sudo and 'env -i' do",
                        ancestor);
    else
        verdict_problem("preload", "restart it under 'ckscope record', or with LD_PRELOAD",
                        "not loaded, so its checkpoints cannot be traced");
}

void check_preload(const struct process_stat *process, const GArray *mappings,
                   const struct setup *setup)
{
    if (!setup->has_preload) {
        explain_missing_preload(process);
        return;
    }
    if (g_str_has_suffix(mappings_find(mappings, PRELOAD_NAME), " (deleted)"))
        verdict_warning("preload", "restart it before CRIU dumps it",
                        "loaded, but its file has since been replaced or removed");
    else
        verdict_ok("preload", "loaded");
    check_sink(process->pid, setup);
    if (setup->boost_stays_off)
        verdict_warning("boost", "CKSCOPE_BOOST=force tries a driver series that is new to it",
                        "stays off, as does the store: it is not known to work with this driver");
}
