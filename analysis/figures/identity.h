/* The identity of several operations: the labels that they share, and their ranks and GPUs. */
#pragma once

#include "analysis/timeline/timeline.h"

struct identity_sum {
    const char *labels; /* of the first operation; "" for none */
    GArray *ranks;      /* int32_t, ascending, each once */
    GPtrArray *gpus;    /* char *: UUIDs, sorted, each once */
};

typedef struct identity_sum IdentitySum; /* for g_autoptr() alone */

/* `operations` holds const struct operation *. */
struct identity_sum *identity_sum_of(const GPtrArray *operations);
void identity_sum_free(struct identity_sum *sum);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(IdentitySum, identity_sum_free)

/* Both take const struct operation *, for groups_of(). */
guint operation_labels_hash(const void *operation);
gboolean same_labels(const void *a, const void *b);

/* For each set of labels, the empty one too, a GPtrArray of its operations. By first start. */
GPtrArray *operations_by_labels(const struct timeline *timeline);

/* Whether labels divide the timeline into two servers or more. */
bool timeline_has_several_names(const struct timeline *timeline);
