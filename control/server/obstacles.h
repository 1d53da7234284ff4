/* What stands in the way of a command, gathered so that the user learns all of it at once. */
#pragma once

#include "common/error.h"

#define REMEDY_SEPARATOR "; "

struct obstacle {
    const char *id;
    GError *error; /* its message is the cause and, after the last separator, the remedy */
};

/* struct obstacle * */
GPtrArray *obstacles_new(void);

/* An obstacle that is on the list already is not added again. */
void obstacles_add(GPtrArray *obstacles, const char *id, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Adds and clears `*error`, if it is set. */
void obstacles_take(GPtrArray *obstacles, const char *id, GError **error);

/* Moves all of `from` to `obstacles`. */
void obstacles_move(GPtrArray *obstacles, GPtrArray *from);

/*
 * The lines to print: at most a few of each id, since a wrong container image can lack hundreds of
 * files.
 */
char **obstacles_describe(const GPtrArray *obstacles);
