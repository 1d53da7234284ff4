#include "preload/store/spent.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/own_fd.h"
#include "preload/backing/pages.h"
#include "preload/store/buffer.h"

static char paths[STORED_BUFFERS_MAX][STORE_PATH_MAX];
static atomic_uint path_count;

static char *holds[STORED_BUFFERS_MAX];
static unsigned hold_count;
static _Atomic pid_t holder; /* the thread that made them, or 0 */

void spent_add(const char *path)
{
    if (path_count == STORED_BUFFERS_MAX)
        return;
    snprintf(paths[path_count], sizeof paths[0], "%s", path);
    path_count++;
}

static bool is_wanted_by_nobody(int fd)
{
    struct stat status;
    struct flock lock = {.l_type = F_WRLCK};
    return fstat(fd, &status) == 0 && status.st_nlink == 1 && fcntl(fd, F_OFD_GETLK, &lock) == 0 &&
           lock.l_type == F_UNLCK;
}

static void hold(int fd)
{
    if (hold_count == STORED_BUFFERS_MAX)
        return;
    char *page = mmap(NULL, host_page_size(), PROT_READ, MAP_PRIVATE, fd, 0);
    if (page == MAP_FAILED)
        return;
    pages_pass_to_children(page, host_page_size(), false);
    holds[hold_count++] = page;
    holder = (pid_t)syscall(SYS_gettid);
}

void spent_remove_names(void)
{
    for (unsigned left = atomic_exchange(&path_count, 0); left > 0; left--) {
        int fd = own_fd_open(paths[left - 1], O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
        if (fd < 0)
            continue;
        if (is_wanted_by_nobody(fd) && unlink(paths[left - 1]) == 0)
            hold(fd);
        syscall(SYS_close, fd);
    }
}

void spent_free(void)
{
    if (!holder || holder != syscall(SYS_gettid))
        return;
    holder = 0;
    while (hold_count > 0)
        munmap(holds[--hold_count], host_page_size());
}

void spent_forget_parent(void)
{
    path_count = hold_count = 0;
    holder = 0;
}
