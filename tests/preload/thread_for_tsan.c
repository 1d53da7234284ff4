/* thread.h on pthreads, the only threads that TSan can follow. */
#include <pthread.h>
#include <stdint.h>

#include "preload/workers/thread.h"

static void *run(void *context)
{
    const struct thread *thread = context;
    thread->routine(thread->argument);
    return NULL;
}

bool thread_start(struct thread *thread, void (*routine)(void *), void *argument,
                  const cpu_set_t *cpus)
{
    (void)cpus;
    *thread = (struct thread){.routine = routine, .argument = argument};
    pthread_t handle;
    if (pthread_create(&handle, NULL, run, thread) != 0)
        return false;
    thread->stack = (void *)handle;
    return true;
}

void thread_join(struct thread *thread)
{
    pthread_join((pthread_t)thread->stack, NULL);
}
