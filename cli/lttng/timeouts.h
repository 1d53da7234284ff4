/* liblttng-ctl waits for ever on a frozen daemon. These functions have a time limit. */
#pragma once

#include "common/error.h"

#define DAEMON_TIMEOUT_S 10

/*
 * Runs `request`, and abandons it after `seconds`; the request may then go on using `data`. Once a
 * request has been abandoned, every later one fails at once.
 */
bool ask_daemon(bool (*request)(void *data, GError **error), void *data, int seconds,
                GError **error);

bool wait_until(bool (*condition)(void *data), void *data, int seconds);

/* Turns a negative result of liblttng-ctl into "LTTng cannot `what`". */
bool check_lttng(int result, const char *what, GError **error);
