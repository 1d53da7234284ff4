/* A transition's stages. Until they are tiled, each has only its start: the next one ends it. */
#pragma once

#include "analysis/timeline/timeline.h"

void stages_begin(struct transition *transition, const char *name, int64_t start_ns);

/* The one that began last, of which there must be one. */
struct stage *stages_last(const struct transition *transition);

/* Gives each its duration, and drops those that lie beyond the transition's end. */
void stages_tile(struct transition *transition);

/* Marks do not say when the driver worked. This makes stages of the operations, and tiles. */
void stages_add_operations(struct transition *transition);

/* A stage that names no bytes gets those that were copied by the operations that began in it. */
void stages_count_bytes(struct transition *transition);
