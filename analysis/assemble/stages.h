/* A transition's stages. Until stages_tile(), a stage has only a start: the next stage ends it. */
#pragma once

#include "analysis/timeline/timeline.h"

void stages_begin(struct transition *transition, const char *name, int64_t start_ns);

/* The stage that began last. The transition must have a stage. */
struct stage *stages_last(const struct transition *transition);

/* Gives each stage its duration, and drops the stages that lie beyond the transition's end. */
void stages_tile(struct transition *transition);

/* Adds stages for the operations, as marks do not say when the driver worked. Then tiles. */
void stages_add_operations(struct transition *transition);

/* Gives each stage without bytes the bytes copied by the operations that began in it. */
void stages_count_bytes(struct transition *transition);
