/*
 * The driver sets up one restore at a time. Ranks that are asked at once all end their setup
 * together, with the link idle until then, and queue again to rebuild. So large ranks on one GPU
 * start in waves: each copies while the next is set up.
 */
#pragma once

#include "control/server/server.h"

/* From one wave to the next: about the time of one rank's setup. */
#define HEAD_START_MS 90

/* The wave, from 0, in which the rank at `index` of `ranks` starts its restore. */
unsigned head_start_wave(const GPtrArray *ranks, guint index, const struct gpus *gpus);
