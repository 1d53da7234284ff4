/* Compares two traces by stage and by phase: each series against its counterpart in the other. */
#pragma once

#include "analysis/report/report.h"
#include "common/units.h"

#define NO_LIMIT (-1.0)

struct change {
    const char *name;  /* of the phase or the stage, or "total" */
    int64_t before_ns; /* the medians */
    int64_t after_ns;
    int64_t before_worst_ns;
    int64_t after_worst_ns;
    bool exceeded;
};

struct pair {
    const struct series *before;
    const struct series *after;
    struct change total;
    struct change phases[PHASE_KINDS]; /* none unless both targets were traced */
    unsigned phase_count;
};

struct transition_pair {
    const struct transition_series *before;
    const struct transition_series *after;
    struct change total;
    GArray *stages; /* struct change */
};

struct comparison {
    const struct report *before;
    const struct report *after;
    double limit_percent;   /* or NO_LIMIT */
    GArray *pairs;          /* struct pair */
    GPtrArray *only_before; /* const struct series *: those without a counterpart */
    GPtrArray *only_after;
    GArray *transition_pairs;           /* struct transition_pair */
    GPtrArray *transitions_only_before; /* const struct transition_series * */
    GPtrArray *transitions_only_after;
    char *excess; /* why the limit is not shown to hold, in words; or NULL */
};

/* Borrows both reports. Fails if they have nothing to compare. */
struct comparison *comparison_new(const struct report *before, const struct report *after,
                                  double limit_percent, GError **error);
void comparison_free(struct comparison *comparison);

typedef struct comparison Comparison; /* for g_autoptr() alone */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Comparison, comparison_free)

/* Takes over both arrays of int64_t, which have a time for each run. */
struct change change_between(const char *name, GArray *before, GArray *after);

/* The change of the median. It is infinite for a phase that only the second trace has. */
double change_percent(const struct change *change);

/* compare_transitions.c */

/* Moves the series that have a counterpart out of the two lists, and returns their pairs. */
GArray *transitions_pair_up(struct comparison *comparison);
