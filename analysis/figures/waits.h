/* What an operation waited for, and so what limits its copy. */
#pragma once

#include "analysis/figures/figures.h"

/* The time that the operation waited for the disk, or for pages; 0 without boost. */
int64_t operation_disk_wait_ns(const struct operation *operation);
int64_t operation_page_wait_ns(const struct operation *operation);

/* The time that a restore waited for a file that was still arriving from a registry. */
int64_t operation_fetch_wait_ns(const struct operation *operation);

/* The time that the operation waited for the disk on one of its store files. */
int64_t store_disk_wait_ns(const struct operation *operation, const struct event_store *store);

/* The time that the driver's own copies lost to page faults; 0 unless that is a large part. */
int64_t operation_copy_fault_ns(const struct operation *operation);

/* The time that the phase's thread was ready to run and had no CPU, as far as that is certain. */
int64_t phase_preempted_ns(const struct phase_sum *phase);

/* The driver's own work around the copy, and whether that is half of the operation or more. */
int64_t operation_fixed_ns(const struct operation *operation);
bool fixed_cost_dominates(const struct operation *operation);

/* What holds the copy phase back. */
enum copy_limit {
    COPY_LIMIT_LINK,
    COPY_LIMIT_PAGE_FAULTS, /* within the copies, or beside them under boost */
    COPY_LIMIT_CPU,
    COPY_LIMIT_GPU, /* inferred: most of the time lies between two copies */
    COPY_LIMIT_DISK,
    COPY_LIMIT_CALLER, /* its own copies to or from custom storage, which are not traced */
    COPY_LIMIT_FETCH,  /* its file was still arriving from a registry */
};

enum copy_limit operation_copy_limit(const struct timeline *timeline,
                                     const struct operation *operation);
const char *copy_limit_name(enum copy_limit limit);
