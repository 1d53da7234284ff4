/* The command's side of a transfer: starting its process, and following it in a job's trace. */
#pragma once

#include "control/job/job.h"
#include "control/registry/transfer.h"

struct courier {
    struct transfer transfer; /* `news` is -1 once the process has ended */
    struct job_trace_start start;
    pid_t pid;
    pid_t last_pid; /* the kernel's count before it, to go back to; or 0 */
    const char *stage;
    bool is_interrupted;
};

/* The job's transition begins with the transfer's first stage. */
bool courier_start(struct courier *courier, const struct job *job, struct transfer_request request,
                   struct job_trace_start start, GError **error);

/* Waits for one of the state's flags. The transfer's stages are the job's meanwhile. */
bool courier_follow(struct courier *courier, struct job *job, const atomic_bool *goal,
                    GError **error);

/* The same for a job that has gone on to other stages. */
bool courier_await(struct courier *courier, const struct job *job, const atomic_bool *goal,
                   GError **error);

/* How far it is, without waiting. NULL once it has ended, as it does after Ctrl-C. */
char *courier_progress(struct courier *courier, const struct job *job);

/* False if it has ended short of its goal. */
bool courier_is_well(struct courier *courier, const atomic_bool *goal, GError **error);

void courier_trace_figures(const struct courier *courier, const struct job *job);

/* Each ends the process, if it still runs. After the first, its state can still be read. */
void courier_stop(struct courier *courier);
void courier_clear(struct courier *courier);
