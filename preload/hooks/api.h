/* The driver's checkpoint API, traced. `next` is the definition that the host asked for. */
#pragma once

#include "common/cuda_checkpoint.h"

typedef int api_action(int pid, void *args);
typedef int api_question(int pid, int *answer);

int api_lock(api_action *next, int pid, struct cuda_lock_args *args);
int api_checkpoint(api_action *next, int pid, struct cuda_checkpoint_args *args);
int api_restore(api_action *next, int pid, struct cuda_restore_args *args);
int api_unlock(api_action *next, int pid, struct cuda_unlock_args *args);
int api_get_state(api_question *next, int pid, int *state);
int api_get_thread(api_question *next, int pid, int *tid);
int api_complete(int (*next)(void *), void *operation);
