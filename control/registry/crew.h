/* The threads of a transfer's process, and what they tell the command. */
#pragma once

#include "control/registry/transfer.h"

/* Comes first. There is one transfer in a process. */
void crew_begin(const struct transfer *transfer);

/* Each ends the process. Any thread may fail. */
_Noreturn void crew_succeed(const char *digest, uint64_t data_bytes, uint64_t reused_bytes);
_Noreturn void crew_fail(const GError *failure);

/* `total_bytes` is the data that the stage has to work on, or 0. */
void crew_stage(const char *name, uint64_t total_bytes);
void crew_count_done(uint64_t bytes);
void crew_count_traffic(uint64_t sent_bytes, uint64_t received_bytes);

/* While the network is used, an optional transfer that is too slow is given up. */
void crew_watch_network(bool is_used);

void crew_tell_usable(void);

typedef bool crew_task(size_t number, void *data, GError **error);

/* Runs the task for each number below `count`, in their order. A failure ends the process. */
void crew_run(size_t count, unsigned threads, crew_task *task, void *data);

/* The same for the part that moves the blocks, whose time the trace explains. */
void crew_run_timed(size_t count, unsigned threads, crew_task *task, void *data);

/* A thread's waits between these two are for the disk. Its others are for the network. */
void crew_enter_disk(void);
void crew_leave_disk(void);

/* As many threads as keep the cores busy. */
unsigned crew_cores(void);
