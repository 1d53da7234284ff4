/* The checks of `ckscope doctor`. Each prints its lines through cli/doctor/verdict.h. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "control/driver/helper.h"
#include "control/server/setup.h"

/* Runs cuInit in the helper, if there is one. NULL if cuInit hangs or crashes. */
const struct driver_facts *start_driver(struct helper *helper, enum cuda_result *init_result);

/* The driver, the checkpoint API and persistence mode. Returns the largest card's memory, or 0. */
uint64_t check_gpu(void);

void check_lttng(void);
void check_criu(void);
void check_huge_pages(void);

/* Checks the free memory of the host and of the cgroup of `pid`, or of ours if `pid` is 0. */
void check_memory(pid_t pid, uint64_t card_memory);

/* Checks a process's preload, sink and state. `id` may also be that of one of its threads. */
void check_process(pid_t id);

/* holder.c */

/* The pid here of the CUDA process that is `inner_pid` in its own pid namespace, or 0. */
pid_t find_in_container(pid_t inner_pid);

/* For a process without the driver's thread: names the processes that hold the GPU instead. */
void explain_other_holder(const struct process_stat *process, const struct setup *setup);

/* preload.c */

/* Checks the sink of a process that has the preload, or else says how it lost the preload. */
void check_preload(const struct process_stat *process, const GArray *mappings,
                   const struct setup *setup);

/* state.c */

/* Asks a process that has the driver's thread, or the stand-in's, for its checkpoint state. */
void check_state(pid_t pid, bool replayed);

/* store.c */

/*
 * Checks the store's folder: `named`, or else the CKSCOPE_STORE of `pid`, or our own if `pid` is 0.
 * Without a store it prints nothing. Returns whether checkpoints go to a disk, and so need next to
 * no host memory.
 */
bool check_store(const char *named, pid_t pid);

/* time_limit.c */

/* Runs a check in a child process. False if that crashed, or had to be killed. */
bool run_with_time_limit(void (*check)(void), unsigned seconds);
