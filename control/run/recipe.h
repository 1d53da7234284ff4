/* All that a start depends on, but for its files. A snapshot fits only the same recipe. */
#pragma once

#include <jansson.h>

#include "control/run/run.h"

struct recipe {
    char **environment;      /* the server's */
    char **hook_environment; /* the caller's, with the server's TMPDIR and CKSCOPE_REPLICA */
    json_t *facts;           /* a hash for each, under a name for people: "the command" */
    char *key;               /* a hash of those */
};

struct recipe recipe_of(const struct run *run);

/* Says how it differs from the most alike of `others`, an array of facts. NULL if none is near. */
char *recipe_difference(const struct recipe *recipe, const json_t *others);

/* A hash of what decides whether this host can make a snapshot. */
char *recipe_host_abilities(void);

/* Writes this replica's variables and a fresh seed to the file that CKSCOPE_REPLICA names. */
void replica_write(const struct run *run, bool is_restored);
