/* What every view says of an operation. Each text is empty where there is nothing to say. */
#pragma once

#include "analysis/describe/describe.h"
#include "analysis/figures/series.h"
#include "analysis/figures/transition_series.h"

/* 3% of the link's nominal 63.0 GB/s. Only an operation that copied to its end has a rate. */
struct short_text describe_link_share(const struct timeline *timeline,
                                      const struct operation *operation);

/* failed: CUDA_ERROR_OUT_OF_MEMORY (2), 21.0 MB copied */
struct short_text describe_outcome(const struct operation *operation);

/* A remark on a time that is not the target's own, or is incomplete: "the caller's wait". */
const char *describe_missing_part(const struct operation *operation);

/* "boost", "boost, kept", "store, reused"... */
struct short_text describe_mode_tag(const struct operation *operation);

/* All that is seen of a copy in an unknown conversation: 4.85 GB of staging mapped in 1.62 s */
struct short_text describe_staging(const struct operation *operation);

/* Whether the operation is a checkpoint or a restore that began its work. */
bool operation_has_phase_table(const struct operation *operation);

/* The remark beside a phase's time: 7.39 GB/s; 98% in memcpy, 1 thread */
struct short_text describe_phase(const struct operation *operation, const struct phase_sum *sum);

/* CPU 1.20 ms user, 358 ms system; 262 k faults */
struct short_text describe_usage(const struct event_phase_end *usage);

/* Each of these returns whole sentences. */
struct short_text describe_unaccounted(const struct operation *operation);
struct short_text describe_copy_limit(const struct timeline *timeline,
                                      const struct operation *operation);
struct short_text describe_repeats(const struct series *series);
struct short_text describe_transition_repeats(const struct transition_series *series);
struct short_text describe_tracer_startup(const struct timeline *timeline);
