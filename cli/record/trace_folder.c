/* The folder of a new recording. A folder that holds anything is never used. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/tracecompass/tracecompass.h"
#include "cli/record/folders.h"

static bool refuse(const char *name, int cause, GError **error)
{
    return fail(error, "cannot record into '%s': %s; name another folder with -o", name,
                cause == EEXIST ? "it is not empty" : g_strerror(cause));
}

static bool create_dated(struct trace_folder *folder, GError **error)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *dated = g_date_time_format(now, "ckscope-%Y%m%d-%H%M%S");
    folder->name = g_strdup(dated);
    for (unsigned number = 2; mkdir(folder->name, 0777) != 0; number++) {
        if (errno != EEXIST)
            return refuse(folder->name, errno, error);
        g_free(folder->name);
        folder->name = g_strdup_printf("%s-%u", dated, number);
    }
    folder->made = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(folder->made, g_strdup(folder->name));
    return true;
}

static bool create_named(struct trace_folder *folder, const char *name, GError **error)
{
    folder->name = g_strdup(name);
    folder->made = new_folders_make(name);
    if (!folder->made)
        return refuse(name, errno, error);

    g_autoptr(GDir) entries = g_dir_open(name, 0, NULL);
    if (!entries)
        return refuse(name, errno, error);
    return !g_dir_read_name(entries) || refuse(name, EEXIST, error);
}

/* Two recordings may find the same folder empty. The one that creates this file gets the folder. */
static char *claim_path(const struct trace_folder *folder)
{
    return g_build_filename(folder->name, TRACECOMPASS_FILE, NULL);
}

static bool stake_claim(struct trace_folder *folder, GError **error)
{
    folder->absolute = realpath(folder->name, NULL);
    if (!folder->absolute)
        return refuse(folder->name, errno, error);

    g_autofree char *claim = claim_path(folder);
    int fd = open(claim, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return refuse(folder->name, errno, error);
    close(fd);
    return true;
}

bool trace_folder_claim(struct trace_folder *folder, const char *name, GError **error)
{
    bool is_ready = name ? create_named(folder, name, error) : create_dated(folder, error);
    if (is_ready && stake_claim(folder, error))
        return true;
    if (folder->made)
        new_folders_take_back(folder->made);
    return false;
}

void trace_folder_give_up(const struct trace_folder *folder)
{
    g_autofree char *claim = claim_path(folder);
    unlink(claim);
    new_folders_take_back(folder->made);
}

void trace_folder_clear(struct trace_folder *folder)
{
    g_free(folder->name);
    free(folder->absolute);
    g_clear_pointer(&folder->made, g_ptr_array_unref);
}
