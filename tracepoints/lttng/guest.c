/*
 * LTTng-UST expects to be its host's own choice. Here it is a guest, so the calls by which it would
 * disturb the host are redirected, before its constructor makes any. A host that had loaded LTTng
 * itself keeps it as it is.
 */
#include "tracepoints/lttng/guest.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/loaded_object.h"
#include "tracepoints/lttng/daemon_clock.h"
#include "tracepoints/lttng/fds.h"
#include "tracepoints/lttng/module.h"

#define REGISTER_TIMEOUT_S 1

static _Atomic int start_error;

int lttng_start_error(void)
{
    return start_error;
}

struct thread_start {
    void *(*routine)(void *);
    void *argument;
};

/* A thread inherits its name, and callers find the driver's thread by that name. */
static void *run_renamed(void *context)
{
    struct thread_start start = *(struct thread_start *)context;
    free(context);
    prctl(PR_SET_NAME, "ckscope");
    return start.routine(start.argument);
}

static int create_renamed(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument)
{
    struct thread_start *start = malloc(sizeof *start);
    if (!start) {
        start_error = EAGAIN;
        return EAGAIN;
    }
    *start = (struct thread_start){routine, argument};
    int error = pthread_create(thread, attributes, run_renamed, start);
    if (error) {
        free(start);
        start_error = error;
    }
    return error;
}

/*
 * LTTng waits 3 s for a frozen session daemon. Its variable for that cannot be set here, since
 * setenv() is not safe among threads, so the deadline is replaced unless the user has set one.
 */
static int wait_briefly(sem_t *registered, const struct timespec *deadline)
{
    if (start_error)
        return 0;
    struct timespec soon;
    clock_gettime(CLOCK_REALTIME, &soon);
    soon.tv_sec += REGISTER_TIMEOUT_S;
    int result = sem_timedwait(registered, getenv("LTTNG_UST_REGISTER_TIMEOUT") ? deadline : &soon);
    if (result != 0 && errno == ETIMEDOUT)
        start_error = ETIMEDOUT;
    return result;
}

/* LTTng waits also for a thread that it could not start. */
static int wait_unless_start_failed(sem_t *registered)
{
    return start_error ? 0 : sem_wait(registered);
}

/*
 * Where no daemon has ever run, LTTng forks to create a file. A child with no exit signal runs none
 * of the host's fork handlers, and is hidden from its SIGCHLD handler and its wait().
 */
static pid_t fork_quietly(void)
{
    pid_t child = (pid_t)syscall(SYS_clone, 0L, NULL, NULL, NULL, NULL);
    if (child < 0 && errno == EAGAIN) /* LTTng then starts no thread */
        start_error = EAGAIN;
    return child;
}

static pid_t waitpid_any_kind(pid_t pid, int *status, int options)
{
    return waitpid(pid, status, options | __WALL);
}

static const struct redirection replacements[] = {
    {"lttng_ust_add_fd_to_tracker", lttng_fds_add},
    {"close", lttng_fds_close},
    {"pthread_create", create_renamed},
    {"sem_timedwait", wait_briefly},
    {"sem_wait", wait_unless_start_failed},
    {"connect", lttng_clock_connect},
    {"clock_gettime", lttng_clock_gettime},
    {"fork", fork_quietly},
    {"waitpid", waitpid_any_kind},
    {0},
};

/*
 * The destructors take a lock that a forked child may have inherited held, cancel threads that it
 * does not have, and abort if an fd is gone. The daemon needs none of that to see a process end.
 */
__attribute__((constructor)) static void skip_own_destructors(void)
{
    struct loaded_object self;
    if (loaded_object_find(LTTNG_MODULE_FILE, &self))
        loaded_object_skip_destructors(&self);
}

void lttng_ust_common_ctor(void);

/* liblttng-ust's constructor calls this before it starts a thread, and finds ours first. */
void lttng_ust_common_ctor(void)
{
    struct loaded_object lttng;
    if (loaded_object_find("liblttng-ust.so", &lttng)) {
        loaded_object_redirect(&lttng, replacements);
        loaded_object_skip_destructors(&lttng);
    }
    void (*original)(void) = dlsym(RTLD_NEXT, "lttng_ust_common_ctor");
    if (original)
        original();
}
