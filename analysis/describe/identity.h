/* Whose an operation is, in words. Text from the trace is not escaped. */
#pragma once

#include "analysis/figures/identity.h"

/* "model=llama,pod=a; rank 3; GPU-6f1c...", without what is unknown: perhaps "". For g_free(). */
char *describe_identity(const struct operation *operation);

/* The same of many operations with equal labels: "model=llama; ranks 0 to 7; 8 GPUs". */
char *describe_identities(const GPtrArray *operations);
