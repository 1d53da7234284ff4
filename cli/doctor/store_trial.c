#include "cli/doctor/store_trial.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/madvise.h"
#include "common/store/format.h"
#include "common/write_signals.h"
#include "control/files/huge_pages.h"
#include "control/server/process.h"

#define STAT_BLOCK 512

/* The ids on one line of /proc/PID/status. */
static GArray *ids_of(const char *status, const char *key)
{
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(id_t));
    const char *line = status ? strstr(status, key) : NULL;
    for (char *at = line ? (char *)line + strlen(key) : "";
         g_ascii_isdigit(at[strspn(at, " \t")]);) {
        id_t id = strtoul(at, &at, 10);
        g_array_append_val(ids, id);
    }
    return ids;
}

/* Without root's rights, these calls change nothing. */
static void access_files_as(pid_t pid)
{
    g_autofree char *status = process_read(pid, "status", NULL);
    g_autoptr(GArray) users = ids_of(status, "\nUid:");
    g_autoptr(GArray) groups = ids_of(status, "\nGid:");
    g_autoptr(GArray) more = ids_of(status, "\nGroups:");
    if (users->len && groups->len && setgroups(more->len, (gid_t *)more->data) == 0) {
        setfsgid(g_array_index(groups, id_t, groups->len - 1));
        setfsuid(g_array_index(users, id_t, users->len - 1));
    }
}

int store_trial_create(const char *path, pid_t pid)
{
    int folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *name = g_strconcat("ckscope-doctor-", unique, NULL);
    if (pid)
        access_files_as(pid);
    int file = openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    int cause = errno;
    if (file >= 0)
        unlinkat(folder, name, 0);
    setfsuid(geteuid());
    setfsgid(getegid());
    close(folder);
    errno = cause;
    return file;
}

static enum huge_pages try_huge_page(int file, char *page)
{
    struct stat facts;
    madvise(page, STORE_SEGMENT, MADV_HUGEPAGE);
    if (madvise(page, SMALL_PAGE, MADV_POPULATE_WRITE) != 0 || fstat(file, &facts) != 0) {
        if (errno == EFAULT) /* where a touch would have raised SIGBUS */
            errno = ENOSPC;
        return errno == EINVAL ? HUGE_PAGES_NOT_MAPPED : HUGE_PAGES_NONE;
    }
    if ((uint64_t)facts.st_blocks * STAT_BLOCK >= STORE_SEGMENT)
        return HUGE_PAGES_AT_FAULT;
    for (int tries = 0; tries < COLLAPSE_TRIES; tries++)
        if (madvise(page, STORE_SEGMENT, MADV_COLLAPSE) == 0)
            return HUGE_PAGES_BY_COLLAPSE;
    return HUGE_PAGES_NONE;
}

enum huge_pages store_trial_huge_pages(int file)
{
    bool sized = false;
    WITHOUT_WRITE_SIGNALS(sized = ftruncate(file, STORE_SEGMENT) == 0);
    char *page = sized ? segments_map(file, 0, STORE_SEGMENT) : NULL;
    if (!page)
        return HUGE_PAGES_NONE;
    enum huge_pages found = try_huge_page(file, page);
    munmap(page, STORE_SEGMENT);
    return found;
}

bool store_trial_direct_io(int file)
{
    static _Alignas(SMALL_PAGE) char page[SMALL_PAGE];
    bool works = false;
    WITHOUT_WRITE_SIGNALS(works = fcntl(file, F_SETFL, O_DIRECT) == 0 &&
                                  pwrite(file, page, sizeof page, 0) == sizeof page &&
                                  pread(file, page, sizeof page, 0) == sizeof page);
    return works;
}
