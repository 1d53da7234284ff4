/* The folder of a new recording. One that holds anything is never used. */
#pragma once

#include "common/error.h"

struct trace_folder {
    char *name;      /* as the user would type it */
    char *absolute;  /* for processes that change their working folder */
    GPtrArray *made; /* it and its parents, where they were missing */
};

/* Takes `name` if it is new or empty, or a new ckscope-DATE-TIME if `name` is NULL. */
bool trace_folder_claim(struct trace_folder *folder, const char *name, GError **error);

/* Undoes the claim, for a recording that could not start. */
void trace_folder_give_up(const struct trace_folder *folder);

void trace_folder_clear(struct trace_folder *folder);
