/* Decides which server each process belongs to, and with which others it may be a rank. */
#pragma once

#include "analysis/assemble/side.h"

/* The timeline's copy of the labels that can be used, since a trace may hold anything. */
const char *servers_clean_labels(struct timeline *timeline, const char *labels);

void operation_add_gpu(struct timeline *timeline, struct operation *operation, const char *uuid);

/* Once every operation has its target, and the operations are in order. */
void servers_assemble(struct timeline *timeline, const GPtrArray *sides);

/* A transition that reached no operation is of the server whose labels its own events have. */
void servers_name_transitions(struct timeline *timeline);
