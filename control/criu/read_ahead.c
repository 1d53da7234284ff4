#include "control/criu/read_ahead.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/host.h"
#include "control/criu/criu.h"

/* The kernel cuts a longer request to the disk's own read-ahead, which is no less than this. */
#define STEP (128 * 1024L)

static void *read_ahead(void *data)
{
    g_autofree char *images = data;
    g_autoptr(GDir) entries = g_dir_open(images, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(images, name, NULL);
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            continue;
        for (off_t at = 0, size = lseek(fd, 0, SEEK_END); at < size; at += STEP)
            posix_fadvise(fd, at, STEP, POSIX_FADV_WILLNEED);
        close(fd);
    }
    return NULL;
}

void read_ahead_start(const char *images)
{
    /* Without memory for both image and processes, the cache would drop it before its use. */
    struct statfs system;
    if (statfs(images, &system) == 0 && system.f_type != TMPFS_MAGIC &&
        (int64_t)criu_image_bytes(images) < host_memory_available() / 2)
        g_thread_unref(g_thread_new("read-ahead", read_ahead, g_strdup(images)));
}
