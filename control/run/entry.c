#include "control/run/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "control/files/scratch.h"

char *entry_read_file(const char *entry, const char *name)
{
    g_autofree char *path = g_build_filename(entry, name, NULL);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

json_t *entry_read_record(const char *entry)
{
    g_autofree char *text = entry_read_file(entry, ENTRY_RECORD);
    return json_loads(text ?: "", 0, NULL) ?: json_object();
}

json_int_t record_number(const json_t *record, const char *key)
{
    return json_integer_value(json_object_get(record, key));
}

int entry_lock(const char *entry, int kind)
{
    g_autofree char *path = g_build_filename(entry, ENTRY_LOCK, NULL);
    int fd =
        open(path, (kind == LOCK_EX ? O_RDWR : O_RDONLY) | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    struct stat locked, named;
    if (fd < 0)
        return -1;
    /* A file system without locks refuses otherwise, and must do without. */
    if ((flock(fd, kind | LOCK_NB) == 0 || errno != EWOULDBLOCK) && fstat(fd, &locked) == 0 &&
        stat(path, &named) == 0 && locked.st_ino == named.st_ino)
        return fd;
    close(fd);
    errno = EWOULDBLOCK;
    return -1;
}

void entry_remove_bulk(const char *entry)
{
    static const char *const small[] = {ENTRY_LOCK,   ENTRY_RECORD, ENTRY_INPUTS,
                                        ENTRY_FAULTY, CRIU_LOG,     NULL};
    g_autoptr(GDir) parts = g_dir_open(entry, 0, NULL);
    for (const char *name; parts && (name = g_dir_read_name(parts));) {
        g_autofree char *path = g_build_filename(entry, name, NULL);
        if (!g_strv_contains(small, name))
            scratch_remove(path);
    }
}

bool entry_copy_own_files(const char *from, const char *to, GError **error)
{
    static const char *const names[] = {ENTRY_RECORD, ENTRY_INPUTS};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *source = g_build_filename(from, names[i], NULL);
        g_autofree char *copy = g_build_filename(to, names[i], NULL);
        g_autofree char *bytes = NULL;
        gsize size;
        if (access(copy, F_OK) != 0 &&
            !(g_file_get_contents(source, &bytes, &size, error) &&
              g_file_set_contents_full(copy, bytes, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT,
                                       0600, error)))
            return false;
    }
    return true;
}
