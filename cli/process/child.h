/*
 * Runs a program as if we were not in between: it gets our streams and signals, and we end as it
 * does.
 */
#pragma once

#include <sys/types.h>

#include "common/error.h"

/* Whether child_run() will find the program. */
bool child_check(const char *program, GError **error);

/* Signals sent to this process meanwhile go to the program, SIGKILL included. */
bool child_run(char **argv, char **environment, pid_t *pid, int *wait_status, GError **error);

/* Ends this process as the program ended: with its exit status, or by its signal. */
G_GNUC_NORETURN void child_exit_alike(int wait_status);
