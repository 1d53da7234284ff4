/* The settings that a target's operations show, so that no rule recommends one that is on. */
#pragma once

#include "analysis/timeline/timeline.h"

struct settings {
    bool boost; /* was asked for, whether or not it acted */
    bool keep;
    bool sparse;
    bool reuse;
    bool custom_storage;
    bool under_criu;             /* in any of its cycles */
    unsigned stored_checkpoints; /* `reuse` shows only from the second on */
};

/* Returns struct settings *, by struct process *, for every target. */
GHashTable *settings_find(const struct timeline *timeline);
