#include "control/server/pids.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/sysfile.h"

#define LAST_PID "/proc/sys/kernel/ns_last_pid"
#define PID_MAX "/proc/sys/kernel/pid_max"
#define LOW_IDS 10000            /* a server in a new container has none above this, as a rule */
#define IDS_TAKEN_MEANWHILE 1000 /* generously, by us and by others */
#define REAPING_TIME (3 * NS_PER_S)

static int compare_ids(const void *a, const void *b)
{
    return *(const pid_t *)a - *(const pid_t *)b;
}

void pids_of_tree(pid_t root, GArray *ids)
{
    if (!process_shares_namespace(root, "pid"))
        return;
    g_autoptr(GArray) tree = process_tree(root);
    for (guint i = 0; i < tree->len; i++) {
        g_autofree char *path =
            g_strdup_printf("/proc/%d/task", g_array_index(tree, struct process_stat, i).pid);
        g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
        for (const char *name; threads && (name = g_dir_read_name(threads));) {
            pid_t id = sysfile_number(name);
            g_array_append_val(ids, id);
        }
    }
    g_array_sort(ids, compare_ids);
}

static int64_t read_number(const char *path)
{
    char text[32];
    sysfile_read(text, sizeof text, "%s", path);
    return sysfile_number(text);
}

static bool set_last_pid(pid_t last)
{
    int fd = open(LAST_PID, O_WRONLY | O_CLOEXEC);
    bool is_set = fd >= 0 && dprintf(fd, "%d", last) > 0;
    if (fd >= 0)
        close(fd);
    return is_set;
}

void pids_keep_clear(const GArray *ids)
{
    int64_t last = read_number(LAST_PID), clear = last;
    for (guint i = 0; i < ids->len; i++) {
        pid_t id = g_array_index(ids, pid_t, i);
        if (id > clear && id <= clear + IDS_TAKEN_MEANWHILE)
            clear = id;
    }
    if (clear > last)
        set_last_pid((pid_t)clear);
}

pid_t pids_leave_low_ones(void)
{
    int64_t last = read_number(LAST_PID), far = read_number(PID_MAX) / 4 * 3;
    return last > 0 && last < MIN(LOW_IDS, far) && set_last_pid((pid_t)far) ? (pid_t)last : 0;
}

void pids_go_back_to(pid_t last)
{
    if (last)
        set_last_pid(last);
}

static bool refuse(const struct process_stat *holder, GError **error)
{
    if (holder->pid == getpid())
        return fail(error, "the server needs pid %d, which this command got; run it again",
                    holder->pid);
    if (holder->state == 'Z')
        return fail(
            error,
            "the server needs pid %d, which has ended but which its parent, pid %d, has not "
            "reaped; a container needs an init, as from docker run --init",
            holder->pid, holder->parent);
    return fail(error,
                "the server needs pid %d, which is in use by %s; end that process, or restore in "
                "another container",
                holder->pid, holder->name);
}

bool pids_have_zombie(const GArray *ids)
{
    struct process_stat holder;
    for (guint i = 0; i < ids->len; i++)
        if (process_stat(g_array_index(ids, pid_t, i), &holder) && holder.state == 'Z')
            return true;
    return false;
}

/* Polls, since a pidfd tells of a process's end, but before Linux 6.9 not of its reaping. */
bool pids_are_free(const GArray *ids, GError **error)
{
    int64_t deadline = monotonic_ns() + REAPING_TIME;
    for (guint i = 0; i < ids->len; i++) {
        struct process_stat holder;
        while (process_stat(g_array_index(ids, pid_t, i), &holder)) {
            if (!strchr("ZX", holder.state) || monotonic_ns() > deadline)
                return refuse(&holder, error);
            g_usleep(1000);
        }
    }
    return true;
}
