/* The checks of `ckscope doctor`. Each prints its lines through cli/doctor/verdict.h. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "control/driver/helper.h"
#include "control/server/setup.h"

/* Runs cuInit in the helper, if there is one. NULL if that hangs or crashes. */
const struct driver_facts *start_driver(struct helper *helper, enum cuda_result *init_result);

/* The driver, the checkpoint API and persistence mode. Returns the largest card's memory, or 0. */
uint64_t check_gpu(void);

void check_lttng(void);
void check_criu(void);
void check_huge_pages(void);

/* For the cgroup of `pid`, or for ours if that is 0. */
void check_memory(pid_t pid, uint64_t card_memory);

/* The preload, the sink and the state of a process, or of the one that has that thread. */
void check_process(pid_t id);

/* holder.c */

/* Our pid for a CUDA process that has that one in its own pid namespace, or 0. */
pid_t find_in_container(pid_t inner_pid);

/* For a process without the driver's thread. */
void explain_other_holder(const struct process_stat *process, const struct setup *setup);

/* preload.c */

/* Whether the process has the preload, and then its sink; or else how it came to lose it. */
void check_preload(const struct process_stat *process, const GArray *mappings,
                   const struct setup *setup);

/* state.c */

/* Asks a process that has the driver's thread, or the stand-in's, for its checkpoint state. */
void check_state(pid_t pid, bool replayed);

/* store.c */

/*
 * Checks `named`, or else the CKSCOPE_STORE of `pid`, or ours if that is 0. Without one it prints
 * nothing. Returns whether checkpoints go to a disk, and so need next to no host memory.
 */
bool check_store(const char *named, pid_t pid);

/* time_limit.c */

/* Runs a check in a child process. False if that crashed, or had to be killed. */
bool run_with_time_limit(void (*check)(void), unsigned seconds);
