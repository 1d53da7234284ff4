#include "preload/operation/other_process.h"

#include <sys/wait.h>

#include "common/sysfile.h"

#define PF_EXITING 0x4

bool other_process_is_stopped(int32_t pid)
{
    char stat[STAT_SIZE];
    sysfile_read(stat, sizeof stat, "/proc/%d/stat", pid);
    return *sysfile_stat_field(stat, STAT_STATE) == 'T';
}

bool other_process_read_exit(int32_t pid, struct event_exit *end)
{
    char stat[STAT_SIZE];
    sysfile_read(stat, sizeof stat, "/proc/%d/stat", pid);
    int64_t flags = sysfile_number(sysfile_stat_field(stat, STAT_FLAGS));
    int status = (int)sysfile_number(sysfile_stat_field(stat, STAT_EXIT_CODE));
    *end = (struct event_exit){pid, WTERMSIG(status), WEXITSTATUS(status)};
    /* The kernel also shows a status of 0 to a reader who may not know it. */
    return flags > 0 && (flags & PF_EXITING) && status > 0;
}
