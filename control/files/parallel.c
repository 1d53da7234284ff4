#include "control/files/parallel.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "common/host.h"

#define THREADS_MAX 32

struct work {
    parallel_task *task;
    void *data;
    size_t count;
    atomic_size_t next;
};

static void *take_tasks(void *data)
{
    struct work *work = data;
    void *buffer = aligned_alloc(host_page_size(), PARALLEL_BUFFER_SIZE);
    for (size_t number; (number = work->next++) < work->count;)
        work->task(number, buffer, work->data);
    free(buffer);
    return NULL;
}

void parallel_threads(size_t threads, void *work(void *data), void *data)
{
    GThread *others[THREADS_MAX] = {0};
    for (size_t i = 1; i < MIN(threads, THREADS_MAX); i++)
        others[i] = g_thread_try_new("ckscope-worker", work, data, NULL);
    work(data);
    for (size_t i = 1; i < THREADS_MAX; i++)
        if (others[i])
            g_thread_join(others[i]);
}

void parallel_run(size_t count, parallel_task *task, void *data)
{
    size_t cores = MAX(host_allowed_cpus(), 1);
    parallel_threads(MIN(count, cores), take_tasks, &(struct work){task, data, count, 0});
}
