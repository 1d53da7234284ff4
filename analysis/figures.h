/* Figures that follow from one operation, or from the trace, for findings and renderers alike. */
#pragma once

#include "analysis/timeline.h"

/* For comparison functions: -1, 0 or 1. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

enum link_source {
    LINK_UNKNOWN,
    LINK_NOMINAL, /* from the PCIe generation and width */
    LINK_MEASURED,
};

struct link {
    enum link_source source;
    double rate; /* bytes per second; 0 if unknown */
};

/* The link in the direction in which the operation copies. */
struct link operation_link(const struct timeline *timeline, const struct operation *operation);
const char *link_source_name(enum link_source source);

/* Times of different modes say nothing about one another. */
enum mode {
    MODE_STOCK,
    MODE_BOOST,
    MODE_BOOST_KEPT, /* the staging buffer outlives the cycle */
    MODE_COUNT,
};

enum mode operation_mode(const struct operation *operation);
const char *mode_name(enum mode mode);

/* All of an operation's phases of one kind. */
struct phase_sum {
    enum phase_kind kind;
    uint32_t copy_threads;
    int64_t duration_ns;
    int64_t memcpy_ns;
    int64_t between_copies_ns;
    uint64_t user_ns;
    uint64_t system_ns;
    uint64_t tracer_ns;
    uint64_t bytes;
    uint64_t faults;
    uint64_t preemptions;
    uint64_t calls;
};

struct phase_sum phase_sum(const struct operation *operation, enum phase_kind kind);

/* One sum for each kind that occurs, placed where its longest phase is. Returns how many. */
unsigned phase_sums(const struct operation *operation, struct phase_sum sums[PHASE_KINDS]);

/* What holds the copy phase back. */
enum copy_limit {
    COPY_LIMIT_LINK,
    COPY_LIMIT_PAGE_FAULTS, /* under boost, which takes them beside the copy */
    COPY_LIMIT_CPU,
    COPY_LIMIT_GPU, /* inferred: most of the time lies between two copies */
};

enum copy_limit operation_copy_limit(const struct timeline *timeline,
                                     const struct operation *operation);
const char *copy_limit_name(enum copy_limit limit);

/* The time in no traced call. */
int64_t operation_unaccounted_ns(const struct operation *operation);
int64_t operation_end_ns(const struct operation *operation);

/* The version of the target's driver, or else of the caller's; "" if neither is known. */
const char *operation_driver(const struct operation *operation);

/* The distinct driver versions, as const char *. */
GPtrArray *timeline_drivers(const struct timeline *timeline);

/* The phase that it ended in, or NULL if it has none. */
const struct phase *operation_last_phase(const struct operation *operation);

/* Whether `bytes` holds: the target was traced, and its copies with it. */
bool operation_bytes_known(const struct operation *operation);

/* Whether the caller saw that. If not, an unfinished operation's time is only a lower bound. */
bool operation_target_went_away(const struct operation *operation);

/* Whether it is a checkpoint or a restore. */
bool action_copies(enum action action);

/* Whether it succeeded and was traced from start to end, so that its speed can be judged. */
bool operation_copied(const struct operation *operation);

/* Both are 0 where the divisor is not positive. */
double share_of(double part, double total);
double rate_of(double bytes, double ns);

/* The time that `bytes` take at `rate`; 0 where the rate is not positive. */
int64_t time_at(double bytes, double rate);

/* Rounds, and saturates where a cast would be undefined. */
int64_t whole(double value);

/* Of int64_t, which it sorts: the lower middle one, or 0 if there is none. */
int64_t median(GArray *values);
