#include <stdlib.h>
#include <string.h>

#include "cli/doctor/checks.h"
#include "cli/doctor/verdict.h"
#include "cli/lttng/keeper.h"
#include "control/scratch.h"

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

/* From "Version: 4.2". */
static char *criu_version(char *criu)
{
    char *argv[] = {criu, "--version", NULL};
    g_autofree char *output = NULL;
    if (!g_spawn_sync(NULL, argv, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &output, NULL, NULL,
                      NULL))
        return NULL;
    const char *digits = strpbrk(output, G_CSET_DIGITS);
    return digits ? g_strndup(digits, strspn(digits, G_CSET_DIGITS ".")) : NULL;
}

static bool has_cuda_plugin(void)
{
    const char *chosen = g_getenv("CRIU_LIBS_DIR");
    const char *const folders[] = {chosen ? chosen : "/usr/lib/criu", "/usr/local/lib/criu",
                                   "/usr/lib64/criu"};
    for (size_t i = 0; i < (chosen ? 1 : G_N_ELEMENTS(folders)); i++) {
        g_autofree char *plugin = g_build_filename(folders[i], "cuda_plugin.so", NULL);
        if (g_file_test(plugin, G_FILE_TEST_EXISTS))
            return true;
    }
    return false;
}

void check_criu(void)
{
    g_autofree char *criu = g_find_program_in_path("criu");
    if (!criu) {
        verdict_ok("CRIU", "not on the PATH, and needed only to save a process to disk");
        return;
    }
    g_autofree char *version = criu_version(criu);
    g_autofree char *cuda_checkpoint = g_find_program_in_path("cuda-checkpoint");
    if (!version || strtol(version, NULL, 10) < CRIU_WITH_CUDA)
        verdict_warning("CRIU", "install CRIU 4.0 or newer", "%s cannot dump a CUDA process",
                        version ? version : criu);
    else if (!has_cuda_plugin())
        verdict_warning("CRIU", "install cuda_plugin.so, or name its folder in CRIU_LIBS_DIR",
                        "%s, but its CUDA plugin was not found", version);
    else if (!cuda_checkpoint)
        verdict_warning("CRIU", "put NVIDIA's cuda-checkpoint on the PATH",
                        "%s, but its plugin needs cuda-checkpoint", version);
    else
        verdict_ok("CRIU", "%s with the CUDA plugin; what it dumps must use the spool", version);
}
