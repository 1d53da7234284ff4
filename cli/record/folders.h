/* The folders that a recording makes, and takes back if it cannot start. */
#pragma once

#include <glib.h>

#include "common/error.h"

/* new_folders.c */

/* Returns the folders that it made, outermost first. On failure none is left, and errno is set. */
GPtrArray *new_folders_make(const char *path);

/* Removes those of the folders that are still empty. */
void new_folders_take_back(const GPtrArray *made);

/* store_folder.c */

#define STORE_OPTION(name)                                                                         \
    {                                                                                              \
        "store", 0, 0, G_OPTION_ARG_FILENAME, &(name),                                             \
            "Keep the GPU's bytes in files in this folder, not in the process. Implies --boost",   \
            "DIR"                                                                                  \
    }

struct store_folder {
    char *absolute;  /* for processes that change their working folder */
    GPtrArray *made; /* it and its parents, where they were missing */
};

/* Checks that files can be created in `name`. If it is missing, it is made, for its owner alone. */
bool store_folder_prepare(struct store_folder *folder, const char *name, GError **error);

/* Removes what was made, for a recording that could not start. */
void store_folder_give_up(const struct store_folder *folder);

void store_folder_clear(struct store_folder *folder);

/* trace_folder.c */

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
