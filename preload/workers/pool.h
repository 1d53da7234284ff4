/*
 * The workers. They take slices of the job in hand, and do idle tasks when there is none. Whoever
 * asks for a job works on it too, and so waits only for slices that a running worker has begun.
 */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/units.h"

#define POOL_THREADS_MAX 64 /* with the thread that asks */

/* A worker that has had nothing to do for so long leaves, until the next pool_resize(). */
#define POOL_IDLE_NS (4 * NS_PER_MS)

/* Both run on workers, under the rules of thread.h. An idle task returns whether it found work. */
typedef void pool_task(void *context, size_t slice);
typedef bool pool_idle_task(unsigned worker);

/*
 * Starts or ends workers until there are `count`, on `cpus` unless that is NULL. Returns how many
 * there are, which may be fewer. One thread at a time resizes and stops the pool.
 */
unsigned pool_resize(unsigned count, pool_idle_task *idle_task, const cpu_set_t *cpus);
void pool_stop(void);
void pool_forget_parent(void);

/* From any thread. If the pool is busy or empty, the caller does it all. */
void pool_run(pool_task *task, void *context, size_t slices);
