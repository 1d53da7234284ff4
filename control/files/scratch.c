#include "control/files/scratch.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <string.h>

char *scratch_create(size_t longest, GError **error)
{
    const char *const parents[] = {g_get_tmp_dir(), "/tmp"};
    for (size_t i = 0; i < G_N_ELEMENTS(parents); i++) {
        g_autofree char *folder = g_build_filename(parents[i], "ckscope-XXXXXX", NULL);
        if (g_path_is_absolute(folder) && strlen(folder) <= longest && g_mkdtemp(folder))
            return g_steal_pointer(&folder);
    }
    (void)fail(error, "no folder can be made in /tmp (%s); set TMPDIR", g_strerror(errno));
    return NULL;
}

char *nearest_existing_parent(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    return g_file_test(parent, G_FILE_TEST_EXISTS) ? g_steal_pointer(&parent)
                                                   : nearest_existing_parent(parent);
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int type G_GNUC_UNUSED, struct FTW *place G_GNUC_UNUSED)
{
    remove(path);
    return 0;
}

void scratch_remove(const char *folder)
{
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}
