/* Figures that follow from one operation, or from the trace, for findings and renderers alike. */
#pragma once

#include "analysis/timeline/timeline.h"
#include "common/units.h"

/* A smaller difference is no change: a lock of a millisecond varies by several. */
#define NOISE_FLOOR_NS (5 * NS_PER_MS)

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
    MODE_BOOST_KEPT,     /* the staging buffer outlives the cycle */
    MODE_STORE,          /* also where the store refused, or left the bytes in memory */
    MODE_CUSTOM_STORAGE, /* the caller copies */
    MODE_COUNT,
};

enum mode operation_mode(const struct operation *operation);
const char *mode_name(enum mode mode);

/* Whether both operations used the store in the same way and on the same kind of folder. */
bool same_store(const struct operation *a, const struct operation *b);

/* Both are false if no file was opened. */
bool store_is_on_disk(const struct event_store *store);
bool store_is_on_tmpfs(const struct event_store *store);

/* Whether the store's files hold all of the operation's bytes. */
bool operation_is_stored(const struct operation *operation);

bool phase_has_usage(const struct phase *phase);

/* All of an operation's phases of one kind. */
struct phase_sum {
    enum phase_kind kind;
    uint32_t copy_threads;
    int64_t duration_ns;
    int64_t memcpy_ns;
    int64_t between_copies_ns;
    int64_t store_ns; /* opening and closing the store's files */
    int64_t boost_ns; /* ending boost; like `store_ns`, this is not the driver's time */
    int64_t maps_ns;  /* the driver's readings of /proc/self/maps */
    uint64_t user_ns;
    uint64_t system_ns;
    uint64_t tracer_ns;
    uint64_t bytes;
    uint64_t faults;
    uint64_t major_faults;
    uint64_t preemptions;
    uint64_t sleeps;
    uint64_t calls;
    bool cpu_unknown;
    bool faults_unknown;
};

struct phase_sum phase_sum(const struct operation *operation, enum phase_kind kind);

/* The longest phase of that kind, and the first if several tie; or NULL. */
const struct phase *longest_phase(const struct operation *operation, enum phase_kind kind);

/* One sum for each kind that occurs, placed where its longest phase is. Returns how many. */
unsigned phase_sums(const struct operation *operation, struct phase_sum sums[PHASE_KINDS]);

/* The time in no traced call. */
int64_t phase_unaccounted_ns(const struct phase *phase);
int64_t operation_unaccounted_ns(const struct operation *operation);

/* The time that is in no traced call and not between two copies. */
int64_t operation_unexplained_ns(const struct operation *operation);

/* The copy's time in the store's chunks of zeros; 0 if the preload did not time them. */
int64_t operation_zero_ns(const struct operation *operation);

/* The version of the target's driver, or else of the caller's; "" if neither is known. */
const char *operation_driver(const struct operation *operation);

/* The distinct driver versions, as const char *. */
GPtrArray *timeline_drivers(const struct timeline *timeline);

/* The first kernel module whose version is not that of the libcuda above it, or "". */
const char *timeline_other_kernel_module(const struct timeline *timeline);

/* The phase in which the operation ended, or NULL if it has no phases. */
const struct phase *operation_last_phase(const struct operation *operation);

/*
 * Whether `bytes` is known: the trace has the target's copies, or what was mapped for the caller.
 */
bool operation_bytes_known(const struct operation *operation);

/*
 * Whether the caller saw the target go. If not, an unfinished operation's time is only a lower
 * bound.
 */
bool operation_target_went_away(const struct operation *operation);

/* Whether the action is a checkpoint or a restore. */
bool action_copies(enum action action);

/* In bytes per second: over the operation's whole time, and over its copy phase alone. */
double operation_rate(const struct operation *operation);
double operation_copy_rate(const struct operation *operation);

/* The bytes that crossed the link, without the zeros that the store skipped; and their rate. */
uint64_t operation_link_bytes(const struct operation *operation);
double operation_link_rate(const struct operation *operation);

/* Whether boost was asked for and left the operation to the driver. */
bool operation_boost_stayed_out(const struct operation *operation);

/*
 * How the caller's call ended. It can differ from the operation's status if the caller was killed,
 * and with custom storage.
 */
enum operation_status caller_status(const struct operation *operation);

/* Whether the operation succeeded and was traced from start to end, so its speed can be judged. */
bool operation_copied(const struct operation *operation);

/* Like operation_copied(), but false with custom storage, which may copy outside the copy phase. */
bool operation_copied_by_driver(const struct operation *operation);

/* A checkpoint or a restore of a process that has no GPU memory, as after cuInit alone. */
bool operation_had_nothing_to_copy(const struct operation *operation);

/* Both are 0 where the divisor is not positive. */
double share_of(double part, double total);
double rate_of(double bytes, double ns);

/* The time that `bytes` take at `rate`; 0 where the rate is not positive. */
int64_t time_at(double bytes, double rate);

/* Rounds, and saturates where a cast would be undefined. */
int64_t whole(double value);

/* Sorts an array of int64_t, and returns the lower middle value; 0 if it is empty. */
int64_t median(GArray *values);

/* The least value that `percent` of a sorted array of int64_t do not exceed; 0 if it is empty. */
int64_t percentile(const GArray *sorted, unsigned percent);
