/*
 * The folder of --snapshots, which many hosts may share, or only read:
 *
 *     spool/           the traces, unless CKSCOPE_SPOOL names another folder
 *     cache/           the hashes of large files that have been read
 *     KEY.XXXXXX/      a snapshot that has been restored at least once. KEY is its recipe's
 *         snapshot/    as manifest.h has it
 *         inputs       the files that its start read: see inputs.h
 *         start.json   {facts, ordinary_ns}: its recipe, and how long that start took
 *         lock         shared while a server runs from it, and exclusive to remove it
 *         faulty       if it has been set aside: why
 *         registry     the address to which it was pushed, or from which it came
 *     KEY.pull/        the one that is being pulled, under an exclusive lock. It notes a failure as
 * the next does KEY.new/         the one that is being made, under an exclusive lock. If that
 * fails, its start.json stays, with {failure, killed, host, free_bytes}
 *
 * The time of an entry's folder is that of its last use. Nothing else in the folder is touched.
 */
#pragma once

#include "control/run/recipe.h"

#define SHELF_CACHE "cache"
#define ENTRY_SNAPSHOT "snapshot"
#define ENTRY_INPUTS "inputs"
#define ENTRY_STORE "store" /* while it is made */
#define CRIU_LOG "criu.log" /* after a failure of CRIU */

/* Makes the folder and the spool if it can. Returns the spool, or NULL if it cannot be written. */
char *shelf_prepare(const char *shelf);

/* The paths of the entries for this recipe, the last used first. */
char **shelf_find(const char *shelf, const struct recipe *recipe);

/* Why there is none. */
char *shelf_explain(const char *shelf, const struct recipe *recipe);

/* Keeps an entry from removal until the fd is closed. -1 if it is going. */
int shelf_hold(const char *entry);

void shelf_mark_used(const char *entry);
int64_t shelf_last_use_ns(const char *entry);

void shelf_set_aside(const char *entry, const char *why);

/* How long its ordinary start took, or 0. */
int64_t shelf_ordinary_ns(const char *entry);

/* The snapshots of all entries, the last used first. */
char **shelf_list_snapshots(const char *shelf);

/* Whether an entry, or what a snapshot in a registry has of one, is for this recipe. */
bool shelf_is_for(const char *entry, const struct recipe *recipe);

/* Puts what another host needs of the entry into its snapshot. */
bool shelf_prepare_push(const char *entry);

bool shelf_is_in_registry(const char *entry, const char *address);
void shelf_note_registry(const char *entry, const char *address);

/* Removes what is beyond the limits and not in use. */
void shelf_tidy(const char *shelf);

/* The same, and then the least recently used until a new snapshot may fit. */
void shelf_make_space(const char *shelf);

/* The right to make the snapshot of one recipe. */
struct draft {
    char *path;
    int lock;
    json_t *record;
};

/*
 * Fails with another's claim, the failure of an earlier try, or a folder that cannot be written,
 * and sets `cause` to match.
 */
bool draft_claim(struct draft *draft, const char *shelf, const struct recipe *recipe,
                 enum start_cause *cause, GError **error);

/* The right to pull it. A pull that has failed since that Unix time is not repeated. */
bool draft_claim_pull(struct draft *draft, const char *shelf, const struct recipe *recipe,
                      int64_t since, enum start_cause *cause, GError **error);

/* Takes the entry's own files out of the snapshot that has been pulled. */
bool draft_unpack(struct draft *draft, GError **error);

/* Before the costly part: it counts as killed until it is kept or fails. */
bool draft_begin(struct draft *draft, int64_t ordinary_ns, GError **error);

/* Each ends the claim. `path` is then the entry's. With no `failure`, the next start tries again.
 */
bool draft_keep(struct draft *draft, GError **error);
void draft_drop(struct draft *draft, const char *failure);

bool shelf_is_unfinished(const char *entry);

/* Frees the room of a draft whose maker has gone. */
void shelf_abandon(const char *entry);
