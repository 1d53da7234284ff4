/*
 * One write per event, and no mapping: what was emitted survives SIGKILL, and a full disk or a
 * truncated file is an error here, where in a mapping it would be SIGBUS in the host.
 */
#include "tracepoints/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/folder.h"
#include "common/own_fd.h"
#include "common/setting.h"
#include "common/setup_page.h"
#include "common/sysfile.h"
#include "common/units.h"
#include "common/warn.h"
#include "common/write_signals.h"
#include "tracepoints/room.h"
#include "tracepoints/spool_access.h"
#include "tracepoints/spool_format.h"

#define FILE_WAS_LOST "a spool file in %s was emptied, moved or removed: earlier events may be lost"

/* The next operation starts a new file, so that the old ones of a live server can be deleted. */
#define FULL_FILE_BYTES ((off_t)(16 * MIB))

static char folder[PATH_MAX - 64];
static atomic_bool is_preloaded;

/* The fd in the high half, and the count of its users in the low one. The last user closes it. */
static _Atomic uint64_t fd_and_users;
#define FD_OF(word) ((int)((word) >> 32))

/* The file's name has identity_hash() of this salt. With 0, the next opening starts a new file. */
static _Atomic uint64_t name_salt;
static _Atomic uint64_t name_hash;
static atomic_bool is_cut; /* a write to the file has failed, and no more are tried */
static _Atomic int64_t start_time_at_last_opening;

/* An outage lasts from a failure until the spool is next opened and closed without one. */
static atomic_bool is_outage_announced;
static atomic_int outage_error;
static _Atomic uint64_t missed_openings, lost_files;

static _Thread_local bool is_quiet __attribute__((tls_model("initial-exec")));

void spool_set_quiet(bool quiet)
{
    is_quiet = quiet;
}

static bool take_folder(const char *variable)
{
    char path[sizeof folder];
    if (!setting_folder(variable, path, sizeof path))
        return false;
    memcpy(folder, path, strlen(path) + 1);
    memcpy(setup_page.spool, path, strlen(path) + 1);
    return true;
}

bool spool_configure(void)
{
    return take_folder("CKSCOPE_SPOOL");
}

bool spool_configure_fallback(void)
{
    return take_folder("CKSCOPE_SPOOL_FALLBACK");
}

bool spool_make_folder(void)
{
    return folder_make(folder);
}

void spool_prepare_for_host(void)
{
    own_fd_prepare_high();
    is_preloaded = true;
}

static const char *file_path(char path[PATH_MAX], uint64_t hash, const char *suffix)
{
    snprintf(path, PATH_MAX, "%s/%d-%016" PRIx64 "%s", folder, getpid(), hash, suffix);
    return path;
}

static int open_file(uint64_t hash, int flags)
{
    char path[PATH_MAX];
    int fd = own_fd_open(file_path(path, hash, SPOOL_SUFFIX),
                         O_RDWR | O_APPEND | O_NOFOLLOW | O_NONBLOCK | flags);
    if (fd >= 0 && (flags & O_CREAT))
        spool_access_grant(fd, path, is_preloaded);
    return is_preloaded ? own_fd_move_high(fd) : fd;
}

static int cause_of_short_write(int fd)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    return (rlim_t)lseek(fd, 0, SEEK_END) >= limit.rlim_cur ? EFBIG : ENOSPC;
}

static bool append(int fd, const void *bytes, size_t size)
{
    long written = write_without_signals(fd, bytes, size);
    if (written >= 0 && written < (long)size)
        errno = cause_of_short_write(fd);
    return written == (long)size;
}

static void announce_outage(void)
{
    if (!is_quiet && !atomic_exchange(&is_outage_announced, true))
        warn_line("cannot write to the spool in %s: %s; events are lost", folder,
                  errno_text(outage_error));
}

/* After a failed write. The file's new name tells readers of the loss, even on a full disk. */
static void cut_file(void)
{
    if (atomic_exchange(&is_cut, true))
        return;
    outage_error = errno;
    char path[PATH_MAX], cut_path[PATH_MAX];
    name_salt = 0;
    rename(file_path(path, name_hash, SPOOL_SUFFIX),
           file_path(cut_path, name_hash, SPOOL_CUT_SUFFIX));
}

/* Gives -1 with ENOENT also for a file that was emptied, since that has lost its header. */
static int reopen(void)
{
    int fd = open_file(name_hash, 0);
    char magic[sizeof SPOOL_MAGIC] = "";
    if (fd < 0 || (syscall(SYS_pread64, fd, magic, sizeof magic, 0L) == sizeof magic &&
                   memcmp(magic, SPOOL_MAGIC, sizeof magic) == 0))
        return fd;
    syscall(SYS_close, fd);
    errno = ENOENT;
    return -1;
}

static int create(const struct identity *identity)
{
    if (!spool_make_folder())
        return -1;
    uint64_t salt = clock_ns(CLOCK_REALTIME) ^ ((uint64_t)current_tid() << 40);
    uint64_t hash = identity_hash(identity, salt);
    int fd = open_file(hash, O_CREAT | O_EXCL);
    if (fd < 0)
        return -1;
    name_hash = hash;
    struct spool_header header = {SPOOL_MAGIC, SPOOL_VERSION};
    if (append(fd, &header, sizeof header))
        name_salt = salt; /* only now, so that no other thread appends before the header */
    else
        cut_file();
    return fd;
}

/* The one thing that tells a process that CRIU has restored from the one that it dumped. */
static int64_t process_start_time(void)
{
    char stat[STAT_SIZE];
    sysfile_read(stat, sizeof stat, "/proc/self/stat");
    return sysfile_number(sysfile_stat_field(stat, STAT_START_TIME));
}

static int open_or_create(const struct identity *identity)
{
    if (!room_for_fds(1)) {
        errno = EMFILE;
        return -1;
    }
    is_cut = false;
    /* A process that CRIU has moved to another host or namespace starts a file there. */
    uint64_t salt = name_salt;
    if (!salt || identity_hash(identity, salt) != name_hash)
        return create(identity);

    int fd = reopen();
    if (fd >= 0 && lseek(fd, 0, SEEK_END) < FULL_FILE_BYTES)
        return fd;
    /* A restored process has written nothing yet, and an image may well outlive its spool file. */
    bool is_lost = fd < 0 && errno == ENOENT && process_start_time() == start_time_at_last_opening;
    if (fd >= 0)
        syscall(SYS_close, fd);
    fd = create(identity);
    if (fd >= 0 && is_lost) {
        if (!is_quiet)
            warn_line(FILE_WAS_LOST, folder);
        lost_files++;
    }
    return fd;
}

uint64_t spool_take_loss(char *text, size_t size)
{
    uint64_t gaps = atomic_exchange(&missed_openings, 0);
    if (gaps)
        snprintf(text, size, "the spool in %s could not be written (%s): operations are missing",
                 folder, errno_text(outage_error));
    else if ((gaps = atomic_exchange(&lost_files, 0)))
        snprintf(text, size, FILE_WAS_LOST, folder);
    return gaps;
}

/* Joins the fd's users, if it has any. */
static int share_fd(void)
{
    uint64_t word = fd_and_users;
    while (word)
        if (atomic_compare_exchange_weak(&fd_and_users, &word, word + 1))
            return FD_OF(word);
    return -1;
}

bool spool_open(const struct identity *identity)
{
    while (share_fd() < 0) {
        int fd = open_or_create(identity);
        if (fd < 0) {
            outage_error = errno;
            missed_openings += !is_quiet;
            announce_outage();
            return false;
        }
        start_time_at_last_opening = process_start_time();
        uint64_t closed = 0;
        if (atomic_compare_exchange_strong(&fd_and_users, &closed, (uint64_t)fd << 32 | 1))
            break;
        syscall(SYS_close, fd);
    }
    return true;
}

void spool_close(void)
{
    uint64_t word = fd_and_users;
    while (word) {
        bool last = (uint32_t)word == 1;
        if (atomic_compare_exchange_weak(&fd_and_users, &word, last ? 0 : word - 1)) {
            if (last) {
                is_outage_announced = is_outage_announced && is_cut;
                syscall(SYS_close, FD_OF(word));
            }
            return;
        }
    }
}

void spool_emit(const struct event *event)
{
    int fd = share_fd();
    if (fd < 0)
        return;
    char record[SPOOL_RECORD_MAX];
    if (!is_cut && !append(fd, record, spool_encode(event, monotonic_ns(), record)))
        cut_file();
    if (is_cut)
        announce_outage();
    spool_close();
}

int spool_fd(void)
{
    uint64_t word = fd_and_users;
    return word ? FD_OF(word) : -1;
}

void spool_forget_file(void)
{
    uint64_t word = atomic_exchange(&fd_and_users, 0);
    if (word)
        syscall(SYS_close, FD_OF(word));
    name_salt = missed_openings = lost_files = 0;
    is_outage_announced = false;
}
