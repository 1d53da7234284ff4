/* The folder of --store, where a recorded program keeps the GPU's bytes. */
#pragma once

#include "common/error.h"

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
