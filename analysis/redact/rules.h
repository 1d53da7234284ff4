/* What redaction does with each field of each event. */
#pragma once

#include "tracepoints/events.h"

/* A stand-in is made from the order in which values are met, never from the value itself. */
enum redaction_rule {
    /* Numbers. */
    KEEP,      /* a figure or a code */
    PID,       /* of a process, a thread or a group */
    API_VALUE, /* a thread's id or a state, by the function */
    ID,        /* any other number that is only ever compared */
    OP,        /* like ID, but unique across traces */
    CLOCK,     /* would give the moment of the host's boot; only its changes matter */

    /* Texts. */
    DROP,
    WORD,    /* stays: ckscope, the kernel or the driver chose it, and no user */
    VERSION, /* its numbers stay, and a local build's suffix goes */
    HOST,
    BOOT,
    COMMAND,
    LABELS,
    GPU,
    PATH,    /* replaced, except the bare names of the driver's device nodes */
    MODULE,  /* replaced, except the bare names of libcuda, libc and the preload */
    STAGE,   /* replaced, except the names that the analysis knows */
    MESSAGE, /* may quote any of the above */
};

#define FIRST_TEXT_RULE DROP
#define RULE_COUNT (MESSAGE + 1)

/* One rule for each field, in the order of schema_event(). */
const enum redaction_rule *redaction_rules(enum event_id id);
