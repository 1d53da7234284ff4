/* The checks of `ckscope doctor`. Each prints its lines through cli/doctor/verdict.h. */
#pragma once

#include "control/driver/helper.h"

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
