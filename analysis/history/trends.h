/* Each server's history: how long each kind of its work took, and when that changed. */
#pragma once

#include "analysis/describe/describe.h"

/* A transition, or one action of all of a server's ranks in one swap. */
struct run {
    int64_t start_ns;
    int64_t duration_ns; /* from the first rank's start to the last one's end */
    uint64_t bytes;
    enum operation_status status; /* the worst of the ranks' */
    bool timed;                   /* it succeeded and its start is known, so its time counts */
    const struct transition *transition; /* NULL in the trend of an action */
    const struct operation *operation;   /* the longest rank's, or the transition's first copy */
};

/* From one run on, the times were at another level. */
struct shift {
    const struct run *run; /* the first at the new level */
    int64_t before_ns;     /* the medians of the two levels */
    int64_t after_ns;
    char *cause; /* what else differs between them, as a clause; or "" */
};

struct trend {
    const char *name; /* of the action, or of the transition's command */
    bool is_transition;
    bool is_minor; /* a lock, an unlock or a part of transitions, and nothing went wrong with it */
    GArray *runs;  /* struct run, by start: one or more */
    unsigned failed;
    unsigned unfinished;

    /* Figures of the timed runs; all 0 if there is none. */
    unsigned timed;
    int64_t median_ns;
    int64_t p95_ns;
    int64_t worst_ns;
    int64_t last_ns;
    int64_t scale_ns; /* the top of a plot: the longest time that is no outlier */
    GArray *shifts;   /* struct shift, by time */
};

struct server_history {
    const struct named_server *server; /* NULL for transitions whose server was never traced */
    const char *name;
    GPtrArray *trends; /* struct trend *: the transitions' by command, then the actions' */
};

/* Returns struct server_history *: those that failed or became slower first, then the slowest. */
GPtrArray *server_histories_find(const struct timeline *timeline);

/* The latest level over the first, where they differ; otherwise 1. */
double trend_ratio(const struct trend *trend);

bool shift_is_slower(const struct shift *shift);

/* The latest run with that status, or NULL. */
const struct run *trend_last_run(const struct trend *trend, enum operation_status status);

/* "slower", "faster" or "steady". */
const char *trend_direction(const struct trend *trend);

/* run_difference.c */

/* Clauses with semicolons between, or ""; for g_free(). */
char *describe_run_difference(const struct run *before, const struct run *after);
