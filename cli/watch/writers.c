#include "cli/watch/writers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/source/files.h"
#include "common/clock.h"
#include "common/host.h"
#include "common/sysfile.h"
#include "control/server/process.h"

/* A writer that we cannot see is taken for dead after this much silence. */
#define UNSEEN_WRITER_NS (24 * 3600 * NS_PER_S)

/* The kernel's PROC_PID_INIT_INO: from this namespace, every process is seen. */
#define FIRST_PID_NAMESPACE 0xEFFFFFFC

enum answer {
    ANSWER_UNKNOWN,
    ANSWER_YES,
    ANSWER_NO,
};

struct writers {
    unsigned boot, host;
    uint64_t pid_ns;

    /*
     * The processes of other namespaces, as "NAMESPACE PID", and those namespaces with the pid 0.
     * Another user's process does not show its namespace, and has 0 for that. NULL until needed.
     */
    GHashTable *others;
    bool sees_all;
};

struct writers *writers_new(void)
{
    char boot_id[BOOT_ID_SIZE];
    host_boot_id(boot_id);
    struct writers *writers = g_new(struct writers, 1);
    *writers = (struct writers){.boot = g_str_hash(boot_id),
                                .host = g_str_hash(g_get_host_name()),
                                .pid_ns = host_pid_namespace()};
    return writers;
}

void writers_look_again(struct writers *writers)
{
    g_clear_pointer(&writers->others, g_hash_table_unref);
}

void writers_free(struct writers *writers)
{
    writers_look_again(writers);
    g_free(writers);
}

static char *process_name(uint64_t pid_ns, int64_t pid)
{
    return g_strdup_printf("%" PRIu64 " %" PRId64, pid_ns, pid);
}

static void list_others(struct writers *writers)
{
    writers->others = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    /* With hidepid, /proc leaves out other users' processes, pid 1 among them. */
    writers->sees_all = process_is_alive(1);
    g_autoptr(GDir) entries = g_dir_open("/proc", 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        pid_t pid = g_ascii_isdigit(*name) ? sysfile_number(name) : 0;
        uint64_t pid_ns = pid ? process_namespace(pid, "pid") : writers->pid_ns;
        if (pid_ns == writers->pid_ns || !process_is_alive(pid))
            continue;
        g_hash_table_add(writers->others, process_name(pid_ns, 0));
        g_hash_table_add(writers->others,
                         process_name(pid_ns, process_status_number(pid, "NSpid:")));
    }
}

static bool is_among_others(struct writers *writers, uint64_t pid_ns, int32_t pid)
{
    if (!writers->others)
        list_others(writers);
    g_autofree char *name = process_name(pid_ns, pid);
    return g_hash_table_contains(writers->others, name);
}

static bool is_alive_here(pid_t pid)
{
    if (pid <= 0 || (kill(pid, 0) != 0 && errno == ESRCH))
        return false;
    /* A first thread that has ended before the others looks like a zombie too. */
    struct process_stat stat;
    return !process_stat(pid, &stat) || stat.state != 'Z' ||
           process_status_number(pid, "Threads:") > 1;
}

static enum answer is_alive(struct writers *writers, const struct writer *writer)
{
    if (!writer->identified)
        return ANSWER_UNKNOWN;
    if (writer->boot != writers->boot)
        return writer->host == writers->host ? ANSWER_NO : ANSWER_UNKNOWN; /* an earlier boot */
    if (writer->pid_ns == writers->pid_ns)
        return is_alive_here(writer->pid) ? ANSWER_YES : ANSWER_NO;
    if (is_among_others(writers, writer->pid_ns, writer->pid))
        return ANSWER_YES;
    if (!writers->sees_all || !writer->pid_ns || is_among_others(writers, 0, writer->pid))
        return ANSWER_UNKNOWN;
    return writers->pid_ns == FIRST_PID_NAMESPACE || is_among_others(writers, writer->pid_ns, 0)
               ? ANSWER_NO
               : ANSWER_UNKNOWN;
}

bool writers_may_return(void *writers, const struct stream *stream)
{
    enum answer alive = is_alive(writers, &stream->writer);
    if (alive == ANSWER_UNKNOWN)
        return clock_ns(CLOCK_REALTIME) - stream->cursor.last_ns < UNSEEN_WRITER_NS;
    return alive == ANSWER_YES;
}

/*
 * A writer holds its file for the length of an operation, and the kernel grants a lease only on a
 * file that nobody holds for writing, in whatever container. Only the file's owner may ask for one.
 * A writer that opens the file at that instant does not wait, but starts a new one.
 */
static bool is_known_closed(const struct spool_file *file)
{
    int fd = open_regular(file->path);
    if (fd < 0)
        return false;
    /* SIGURG is ignored, where SIGIO would end us. */
    bool is_leased = fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0;
    close(fd);
    return is_leased;
}

static bool has_grown(const struct spool_file *file)
{
    struct stat status;
    return stat(file->path, &status) != 0 || (uint64_t)status.st_size != file->bytes;
}

bool writers_has_left(void *context, const struct stream *stream)
{
    struct writers *writers = context;
    const struct spool_file *file = &stream->file->found;
    bool has_left = !writers_may_return(writers, stream) ||
                    (stream->writer.boot == writers->boot && is_known_closed(file));
    return has_left && !has_grown(file); /* it may have ended its operation just now */
}
