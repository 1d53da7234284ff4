/* What a trace means and what to do about it. docs/report.md lists the rules. */
#pragma once

#include "analysis/describe/describe.h"

enum severity {
    SEVERITY_PROBLEM, /* something failed, or the trace cannot be trusted */
    SEVERITY_ADVICE,  /* time or memory can be won */
    SEVERITY_NOTE,
};

enum unit {
    UNIT_NS,
    UNIT_BYTES,
    UNIT_RATE, /* bytes per second */
    UNIT_NUMBER,
};

struct evidence {
    const char *name; /* a JSON key, such as "allocate_ns" */
    enum unit unit;
    double value;
};

/* One finding covers all similar cases of a rule. Its words and figures are the worst case's. */
struct finding {
    const char *id;
    enum severity severity;
    char *message;         /* what was measured; may hold text from the trace */
    const char *inference; /* what that suggests about the closed driver, or NULL */
    char *remedy;
    GArray *evidence;       /* struct evidence */
    GPtrArray *operations;  /* const struct operation *; empty if it is about the whole trace */
    GPtrArray *transitions; /* const struct transition *; empty unless it is about transitions */
    unsigned cases;         /* how often the rule fired */
    int64_t weight;         /* orders findings of one severity: the time at stake */
    int64_t variant;        /* findings with one id stay apart where this differs */

    /* What the words are about: the transition, else the operation. Both are NULL for a trace. */
    const struct transition *worst_transition;
    const struct operation *worst_operation;
    const struct stage *worst_stage; /* the stage or phase that the words are about, or NULL */
    const struct phase *worst_phase;
};

/* Returns struct finding *, most important first. */
GPtrArray *findings_derive(const struct timeline *timeline, const GPtrArray *rank_groups);

const char *severity_name(enum severity severity);

/* One word for why an operation failed or has no end. docs/operating.md lists them. */
const char *operation_cause(const struct operation *operation);

struct short_text describe_evidence(const struct evidence *evidence); /* its value */
struct short_text describe_cases(const struct finding *finding);      /* worst of 3 */
