#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "cli/doctor/checks.h"
#include "cli/doctor/verdict.h"
#include "cli/lttng/keeper.h"
#include "control/criu/criu.h"
#include "control/files/scratch.h"

#define CRIU_WITH_CUDA 4

/* Nothing short of a real session shows that LTTng works. */
static bool try_session(GError **error)
{
    g_autofree char *folder = scratch_create(SIZE_MAX, error);
    if (!folder)
        return false;
    g_auto(GStrv) unused = NULL;
    struct keeper *keeper = keeper_start(folder, &unused, error);
    bool works = keeper && keeper_stop(keeper, error);
    scratch_remove(folder);
    return works;
}

void check_lttng(void)
{
    g_autoptr(GError) error = NULL;
    if (try_session(&error)) {
        verdict_ok("LTTng", "a session starts and stops");
        return;
    }
    g_auto(GStrv) cause_and_remedy = g_strsplit(error->message, "; ", 2);
    g_autofree char *remedy = g_strjoin(", or ", "use --sink spool", cause_and_remedy[1], NULL);
    verdict_warning("LTTng", remedy, "%s", cause_and_remedy[0]);
}

/* The first group of the pattern's last match. */
static char *find_last(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    char *found = NULL;
    for (bool more = text && g_regex_match(regex, text, 0, &match); more;
         more = g_match_info_next(match, NULL)) {
        g_free(found);
        found = g_match_info_fetch(match, 1);
    }
    return found;
}

static void end_with_parent(void *unused G_GNUC_UNUSED)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static char *ask_criu(char *criu, char *option, const char *pattern)
{
    char *argv[] = {criu, option, NULL};
    g_autofree char *output = NULL;
    g_spawn_sync(NULL, argv, NULL, G_SPAWN_STDERR_TO_DEV_NULL, end_with_parent, NULL, &output, NULL,
                 NULL, NULL);
    return find_last(pattern, output);
}

/* CRIU looks in one folder: its configuration's, else the environment's, else the built-in one. */
static char *plugin_folder(char *criu)
{
    g_autofree char *users = g_build_filename(g_get_home_dir(), ".criu/default.conf", NULL);
    const char *const files[] = {g_getenv("CRIU_CONFIG_FILE"), users, "/etc/criu/default.conf"};
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *text = NULL;
        if (!files[i] || !g_file_get_contents(files[i], &text, NULL, NULL))
            continue;
        char *folder = find_last("^\\h*libdir[\\h=]+(?|\"(.*?)\"|([^\\s#]+))", text);
        if (folder)
            return folder;
    }
    const char *chosen = g_getenv("CRIU_LIBS_DIR");
    if (chosen)
        return g_strdup(chosen);
    char *built_in = ask_criu(criu, "--help", "--libdir .*by default (.*)\\)");
    return built_in ? built_in : g_strdup("/usr/lib/criu");
}

void check_criu(void)
{
    g_autofree char *criu = g_find_program_in_path("criu");
    if (criu_program().is_our_own)
        verdict_ok(criu ? "ckscope's CRIU" : "CRIU", "run, snapshot and restore use %s",
                   criu_program().path);
    if (criu_is_old())
        verdict_warning("snapshots", OLD_CRIU_REMEDY, OLD_CRIU);
    if (!criu) {
        if (!criu_program().is_our_own)
            verdict_ok("CRIU", "not on the PATH, and needed only to save a process to disk");
        return;
    }
    g_autofree char *version = ask_criu(criu, "--version", "^Version: *([0-9.]+)");
    g_autofree char *folder = plugin_folder(criu);
    g_autofree char *plugin = g_build_filename(folder, "cuda_plugin.so", NULL);
    g_autofree char *cuda_checkpoint = g_find_program_in_path("cuda-checkpoint");
    if (!version || strtol(version, NULL, 10) < CRIU_WITH_CUDA)
        verdict_warning("CRIU", OLD_CRIU_REMEDY, "%s cannot dump a CUDA process",
                        version ? version : criu);
    else if (!g_file_test(plugin, G_FILE_TEST_EXISTS))
        verdict_warning("CRIU", "install cuda_plugin.so, or name its folder in CRIU_LIBS_DIR",
                        "%s, but its CUDA plugin was not found in %s", version, folder);
    else if (!cuda_checkpoint)
        verdict_warning("CRIU", "put NVIDIA's cuda-checkpoint on the PATH",
                        "%s, but its plugin needs cuda-checkpoint", version);
    else
        verdict_ok("CRIU", "%s with the CUDA plugin; what it dumps must use the spool", version);
}
