#include "preload/workers/pool.h"

#include <stdatomic.h>

#include "preload/workers/backoff.h"
#include "preload/workers/thread.h"

#define WORKERS_MAX (POOL_THREADS_MAX - 1)

/* The number of slices in the high half and the next one in the low: an addition claims one. */
static _Alignas(64) _Atomic uint64_t ticket;
static _Alignas(64) _Atomic size_t slices_done;

static _Alignas(64) struct {
    pool_task *task;
    void *context;
    atomic_flag is_taken;
} job;

static _Alignas(64) atomic_uint wanted;
static pool_idle_task *do_idle_task;

static struct worker {
    struct thread thread;
    bool is_started;
    atomic_bool has_left;
} workers[WORKERS_MAX];

static bool has_slice(uint64_t word)
{
    return (uint32_t)word < word >> 32;
}

/* A job cannot end while one of its slices is held, so a claim makes `job` safe to read. */
static bool do_slices(void)
{
    size_t done = 0;
    for (uint64_t word; has_slice(ticket) && has_slice(word = ticket++); done++)
        job.task(job.context, (uint32_t)word);
    if (done)
        slices_done += done;
    return done > 0;
}

/* Even a napping worker slows the driver, whose every munmap must interrupt that worker's CPU. */
static void work(void *self)
{
    unsigned worker = (struct worker *)self - workers;
    struct backoff idle = {0};
    while (worker < wanted && !backoff_has_slept(&idle, POOL_IDLE_NS)) {
        if (do_slices() || do_idle_task(worker))
            idle = (struct backoff){0};
        else
            backoff_wait(&idle);
    }
    workers[worker].has_left = true;
}

void pool_run(pool_task *task, void *context, size_t slices)
{
    if (!wanted || slices > INT32_MAX || atomic_flag_test_and_set(&job.is_taken)) {
        for (size_t slice = 0; slice < slices; slice++)
            task(context, slice);
        return;
    }
    job.task = task;
    job.context = context;
    slices_done = 0;
    ticket = (uint64_t)slices << 32;

    do_slices();
    for (struct backoff backoff = {0}; slices_done < slices;)
        backoff_wait(&backoff);
    atomic_flag_clear(&job.is_taken);
}

static void join(struct worker *worker)
{
    if (worker->is_started)
        thread_join(&worker->thread);
    *worker = (struct worker){0};
}

unsigned pool_resize(unsigned count, pool_idle_task *idle_task, const cpu_set_t *cpus)
{
    if (do_idle_task != idle_task) /* running workers read it, so it is not written again */
        do_idle_task = idle_task;
    count = count < WORKERS_MAX ? count : WORKERS_MAX;
    wanted = count;
    for (unsigned i = 0; i < count; i++) {
        if (workers[i].has_left)
            join(&workers[i]);
        if (!workers[i].is_started && !thread_start(&workers[i].thread, work, &workers[i], cpus)) {
            wanted = i;
            return i;
        }
        workers[i].is_started = true;
    }
    return count;
}

void pool_stop(void)
{
    wanted = 0;
    for (unsigned i = 0; i < WORKERS_MAX; i++)
        join(&workers[i]);
}

void pool_forget_parent(void)
{
    wanted = 0;
    ticket = 0;
    atomic_flag_clear(&job.is_taken);
    for (unsigned i = 0; i < WORKERS_MAX; i++)
        workers[i] = (struct worker){0};
}
