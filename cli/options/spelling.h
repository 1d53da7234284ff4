/* Finds the known word that is nearest to a mistyped one. */
#pragma once

#include <stddef.h>

struct spelling {
    const char *typed;
    const char *nearest; /* NULL while no word is near enough */
    size_t distance;
};

void spelling_consider(struct spelling *spelling, const char *word);
