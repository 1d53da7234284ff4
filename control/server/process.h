/* What /proc says of another process. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"
#include "control/files/rights.h"

/* The contents of /proc/PID/NAME, or NULL. `size` may be NULL. */
char *process_read(pid_t pid, const char *name, gsize *size);

struct process_stat {
    pid_t pid;
    pid_t parent;
    pid_t session;        /* 0 if its leader is outside our pid namespace */
    char state;           /* as ps shows it */
    uint64_t start_ticks; /* tells it from a later process with the same pid */
    char name[64];
};

bool process_stat(pid_t pid, struct process_stat *stat);

/* Neither gone nor a zombie. */
bool process_is_alive(pid_t pid);

/* Whether the process's cgroup is frozen, as by `docker pause`. */
bool process_is_frozen(pid_t pid);

/* The memory left below the limit of the process's cgroup, or -1 without a limit. Pid 0 is us. */
int64_t process_memory_below_limit(pid_t pid);

/* struct process_stat: all that /proc shows. */
GArray *process_list(void);

/* struct process_stat: the root and all below it, parents first. Empty if there is no such root. */
GArray *process_tree(pid_t root);

/* The last number in a line of /proc/PID/status ("NSpid:", "Uid:", "RssAnon:"), or -1. */
int64_t process_status_number(pid_t pid, const char *key);

/* The process's pid in its own namespace. */
pid_t process_inner_pid(pid_t pid);

/* The inode of the process's namespace of that kind ("pid", "mnt"), or 0. */
uint64_t process_namespace(pid_t pid, const char *kind);

/* Whether the process's namespace of that kind is ours too. */
bool process_shares_namespace(pid_t pid, const char *kind);

/* What the process may do with files. */
struct rights *process_rights(pid_t pid);

char **process_environment(pid_t pid);

/* A path that leads to what the process means by `path`, in whatever container it is. */
char *process_path(pid_t pid, const char *path);

struct mapping {
    uint64_t start, end;
    char permissions[5]; /* "rw-p" */
    char *path;          /* "" if anonymous; a file that is gone ends in " (deleted)" */
};

/* struct mapping, or NULL if they cannot be read. */
GArray *process_mappings(pid_t pid);

/* The path of the first mapped file whose name starts so, or NULL. */
const char *mappings_find(const GArray *mappings, const char *name);

struct open_file {
    int fd;
    char *path;
};

/* struct open_file */
GArray *process_open_files(pid_t pid);

/* Whether an open file of that path is a device of the driver, or of the stand-in. */
bool path_is_gpu_file(const char *path);

/* The thread that libcuda starts in cuInit, and that does the work of a checkpoint. */
enum driver_thread {
    DRIVER_THREAD_NONE,
    DRIVER_THREAD_IDLE,
    DRIVER_THREAD_BUSY,
    DRIVER_THREAD_STOPPED,
};

enum driver_thread process_driver_thread(pid_t pid);

/* The id of the driver's thread, or 0. */
pid_t process_driver_thread_id(pid_t pid);

/* pid_t: all threads but the first and the driver's. */
GArray *process_other_threads(pid_t pid);
