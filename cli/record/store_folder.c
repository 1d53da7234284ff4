/* The folder of --store, where a recorded program keeps the GPU's bytes. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/record/folders.h"

static bool refuse(const char *name, int cause, GError **error)
{
    return fail(error, "cannot keep the store in '%s': %s; name another folder with --store", name,
                g_strerror(cause));
}

bool store_folder_prepare(struct store_folder *folder, const char *name, GError **error)
{
    bool is_new = access(name, F_OK) != 0;
    folder->made = new_folders_make(name);
    if (folder->made && (!is_new || chmod(name, S_IRWXU) == 0) && access(name, W_OK | X_OK) == 0 &&
        (folder->absolute = realpath(name, NULL)))
        return true;
    return refuse(name, errno, error);
}

void store_folder_give_up(const struct store_folder *folder)
{
    if (folder->made)
        new_folders_take_back(folder->made);
}

void store_folder_clear(struct store_folder *folder)
{
    free(folder->absolute);
    g_clear_pointer(&folder->made, g_ptr_array_unref);
}
