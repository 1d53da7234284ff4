#include "preload/conversation/contact.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/operation/caller.h"
#include "preload/operation/operation.h"
#include "preload/operation/other_process.h"

#define PIPES_MAX 4 /* two that the thread's name gives, and two for this connection */

static _Thread_local struct {
    bool is_active;
    bool is_opening;
    enum contact_step step;
    int32_t target_pid;
    int pipes[PIPES_MAX];
    unsigned pipe_count;
    long number;         /* of the target's fd that is being opened */
    long refused_number; /* of the last one, if that failed; or 0 */
} contact;

/* For /proc/PID/FOLDER/REST, returns REST. The caller names its target nowhere else. */
static const char *below_process(const char *path, const char *folder, int32_t *pid)
{
    static const char proc[] = "/proc/";
    if (strncmp(path, proc, strlen(proc)) != 0)
        return NULL;
    char *rest;
    *pid = (int32_t)strtol(path + strlen(proc), &rest, 10);
    return *pid > 0 && strncmp(rest, folder, strlen(folder)) == 0 ? rest + strlen(folder) : NULL;
}

/*
 * A caller looks for the driver's thread by reading /proc/PID/task. A caller that wants only the
 * thread's id does nothing else, so its first such read is traced as its start.
 */
void contact_before_fopen(const char *path)
{
    static atomic_flag has_searched = ATOMIC_FLAG_INIT;
    int32_t pid;
    if (below_process(path, "/task/", &pid) && pid != getpid() && !operation_involves_thread() &&
        !atomic_flag_test_and_set(&has_searched))
        caller_searches(pid);
}

bool contact_is_pipe_path(const char *path)
{
    int32_t pid;
    return below_process(path, "/fd/", &pid);
}

void contact_before_open(const char *path)
{
    int32_t pid;
    const char *name = below_process(path, "/fd/", &pid);
    if (!name)
        return;
    contact.number = strtol(name, NULL, 10);

    /* A driver may try both pipes of a pair before it looks at either result. */
    long refused = contact.refused_number;
    contact.refused_number = 0;
    if (pid == contact.target_pid && refused && refused != contact.number)
        return;

    if (pid != contact.target_pid || contact.pipe_count == PIPES_MAX)
        contact_end(0);
    contact.is_opening = true;
    if (contact.is_active)
        return;
    contact.is_active = true;
    contact.target_pid = pid;
    contact.step = CONTACT_OPEN;
    caller_contact_begin(pid, other_process_is_stopped(pid));
}

void contact_after_open(int fd)
{
    if (!contact.is_opening)
        return;
    contact.is_opening = false;
    if (fd >= 0) {
        contact.pipes[contact.pipe_count++] = fd;
    } else if (errno != EINTR) {
        contact.refused_number = contact.number;
        contact_end(errno);
    }
}

static int *find_pipe(int fd)
{
    for (unsigned i = 0; i < contact.pipe_count; i++)
        if (contact.pipes[i] == fd)
            return &contact.pipes[i];
    return NULL;
}

bool contact_uses(int fd)
{
    return find_pipe(fd);
}

void contact_closed(int fd)
{
    int *closed = find_pipe(fd);
    if (!closed)
        return;
    *closed = contact.pipes[--contact.pipe_count];
    if (contact.pipe_count == 0)
        contact_end(0);
}

void contact_step(enum contact_step step)
{
    contact.step = step;
    if (contact.is_active)
        caller_contact_step(step);
}

void contact_end(int error)
{
    if (contact.is_active)
        caller_contact_end(error ? contact.step : CONTACT_DONE, error);
    contact_hand_over();
}

int32_t contact_hand_over(void)
{
    contact.is_active = false;
    contact.pipe_count = 0;
    return contact.target_pid;
}
