#include "cli/process/install_paths.h"

#include "probe/program.h"

static char *find_in_libdir(const char *name, GError **error)
{
    /* The library folder of an installation, and then that of the build tree and the bundle. */
    const char *const libdirs[] = {CKSCOPE_BINDIR_TO_LIBDIR, "../lib"};
    g_autofree char *bindir = program_neighbour(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(libdirs); i++) {
        g_autofree char *path = g_build_filename(bindir, libdirs[i], name, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_canonicalize_filename(path, NULL);
    }
    (void)fail(error, "%s is missing from %s/%s; install ckscope again", name, bindir, libdirs[0]);
    return NULL;
}

char *find_preload_library(GError **error)
{
    return find_in_libdir(PRELOAD_NAME, error);
}

char *find_private_file(const char *name, GError **error)
{
    g_autofree char *private_name = g_build_filename("ckscope", name, NULL);
    return find_in_libdir(private_name, error);
}

char *find_bundled_program(const char *name)
{
    g_autofree char *beside = program_neighbour(name);
    char *program = g_find_program_in_path(beside);
    return program ? program : g_find_program_in_path(name);
}

void use_bundled_plugins(void)
{
    g_autofree char *plugins = find_private_file("bundled/plugins", NULL);
    if (plugins)
        g_setenv("BABELTRACE_PLUGIN_PATH", plugins, TRUE);
}
