/*
 * The error convention outside the preload: a function that can fail returns false or NULL and sets
 * a GError, whose message is one line that names the cause and, where there is one, the remedy.
 */
#pragma once

#include <errno.h>
#include <glib.h>
#include <stdbool.h>

#define CKSCOPE_ERROR g_quark_from_static_string("ckscope")

/* The codes are the exit statuses. An error of another domain exits with STATUS_FAILED. */
enum exit_status {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_ABOVE_LIMIT = 3,
};

/* Both set the error and are false, so that a function can end with `return fail(error, ...)`. */
#define fail(error, ...) (g_set_error(error, CKSCOPE_ERROR, STATUS_FAILED, __VA_ARGS__), false)
#define fail_usage(error, ...) (g_set_error(error, CKSCOPE_ERROR, STATUS_USAGE, __VA_ARGS__), false)

/* The same for a call that has set errno. */
#define cannot_write(path, error) fail(error, "cannot write %s: %s", path, g_strerror(errno))
