#include "preload/operation/stops.h"

#include <sys/resource.h>

#include "common/setup_page.h"
#include "common/sysfile.h"
#include "preload/base/keep_errno.h"

#define STATUS_SIZE 8192

/*
 * A dump makes a waiting thread sleep four times: in its wait, in CRIU's two stops, and in the wait
 * again, which for poll is an EINTR. One SIGSTOP, or one freezing of the cgroup, gives three.
 */
#define SLEEPS_OF_A_DUMP 4

static _Thread_local struct {
    bool is_on;
    bool is_paused;
    bool is_disturbed;
    long sleeps; /* at the last look */
    int64_t start_ticks;
} watch;

static long count_sleeps(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : -1;
}

/* gVisor always shows 0 here, and its own checkpoints leave no mark in the thread. */
static bool kernel_counts_sleeps(void)
{
    char status[STATUS_SIZE];
    sysfile_read(status, sizeof status, "/proc/thread-self/status");
    return sysfile_field(status, "voluntary_ctxt_switches:") > 0;
}

/* A restored thread counts its sleeps anew, and could reach the old count by chance. */
static int64_t read_start_ticks(void)
{
    char stat[STAT_SIZE];
    sysfile_read(stat, sizeof stat, "/proc/thread-self/stat");
    return sysfile_number(sysfile_stat_field(stat, STAT_START_TIME));
}

void stops_begin_watch(void)
{
    watch.start_ticks = read_start_ticks();
    watch.is_on = watch.start_ticks > 0 && kernel_counts_sleeps();
    watch.is_disturbed = false;
}

void stops_look(bool was_interrupted)
{
    if (!watch.is_on || watch.is_paused)
        return;
    long before = watch.sleeps;
    KEEPING_ERRNO(watch.sleeps = count_sleeps());
    long slept = watch.sleeps - before;
    bool was_stopped = before <= 0 || slept < 0 || slept > 1;
    watch.is_disturbed |= was_stopped;
    setup_page.stops.all += was_stopped;
    setup_page.stops.dumps += slept + was_interrupted >= SLEEPS_OF_A_DUMP;
}

void stops_pause(void)
{
    watch.is_paused = true;
}

void stops_go_on(void)
{
    watch.is_paused = false;
    if (watch.is_on)
        watch.sleeps = count_sleeps();
}

bool stops_are_ruled_out(void)
{
    return watch.is_on && !watch.is_disturbed && read_start_ticks() == watch.start_ticks;
}

void stops_end_watch(void)
{
    watch.is_on = false;
}
