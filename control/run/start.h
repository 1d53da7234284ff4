/* One start of the server: what the starter's steps share. */
#pragma once

#include "control/run/reads.h"
#include "control/run/shelf.h"
#include "control/run/visitors.h"
#include "control/snapshot/restore.h"

/* The process has one, since a job's callbacks are given no data. */
extern struct start {
    const struct run *run;
    struct run_state *state;
    struct recipe recipe;
    struct event_started outcome;
    char *why;         /* the server is not simply restored */
    const char *entry; /* that is being restored */
    struct draft draft;
    bool distrusts_registry; /* a pull has failed a check, so a push relies on no blob there */
    struct reads *reads;
    struct visitors *visitors;
} this_start;

/* A restored server gets the starter's own streams. */
extern const struct placement own_placement;

/*
 * Brings the server up by the best way that works, and announces it. `death` is the wait status of
 * a starter that did not get that far, or 0. It leaves the process unfit for other work.
 */
void starter_run(const struct run *run, int death);

/* start.c */

G_GNUC_PRINTF(1, 2) void start_say(const char *format, ...);

/* Takes `why` over. */
void start_blame(enum start_cause cause, char *why);

struct job start_new_job(void);

const char *start_spool(void);

/* The recipe's tag in the registry. With a key, it tells nothing of the command or its variables.
 */
char *start_tag(void);

void start_announce(struct job *job, enum start_kind kind);

/*
 * A job's failure, without what is meant for the user of `snapshot` and `restore`. CRIU's log moves
 * to the entry, since our scratch folder ends with us.
 */
char *start_describe_failure(const struct job *job, const GError *failure, const char *entry);

/*
 * A restored server passes to the init as the starter ends, and the run can end with it only then.
 * So what may take long goes on in a child, which nothing waits for.
 */
bool start_go_on_as_keeper(void);

/* restored_start.c */

/* Leaves either a server that is announced, or nothing at all and the blame. */
bool start_from_entry(const char *entry);

/* The same with the shelf's entries that may fit, and then with the registry's snapshot. */
bool start_from_snapshot(void);

/* full_start.c */

void start_ordinarily(void);
void start_first(void);

/* For a server that has been launched. */
void start_await_and_announce(void);
