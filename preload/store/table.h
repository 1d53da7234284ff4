/*
 * The buffers that the store was asked to hold, and the way of each:
 *
 *     UNUSED -+-> STORED ----+-> RELEASED -> UNUSED
 *             +-> PASSED_ON -+
 */
#pragma once

#include "preload/store/buffer.h"

enum entry_state {
    ENTRY_UNUSED,
    ENTRY_CLAIMED,   /* one thread is setting it up */
    ENTRY_STORED,    /* the driver has a range of the store's */
    ENTRY_PASSED_ON, /* no file could be made: the memory backing has it, and this says why */
    ENTRY_RELEASED,  /* the driver has unmapped it, and the operation's end clears it away */
};

struct entry {
    _Atomic enum entry_state state;
    atomic_flag is_locked;
    bool is_new;      /* made by this operation */
    bool is_involved; /* in this operation, which so has an event for it */
    struct stored_buffer buffer;
};

/* Every entry that was ever used. Any thread may walk them and read `state`. */
struct entry *entries_begin(void);
struct entry *entries_end(void);

/* NULL if the table is full. */
struct entry *entry_claim(void);

bool entry_is_held(const struct entry *entry);

/* The entry in that state whose buffer holds the whole range, or NULL. */
struct entry *entry_holding(const void *address, size_t size, enum entry_state state);

/*
 * The lock guards every field but `state`. Only the driver's threads hold it, and never while they
 * are frozen.
 */
void entry_lock(struct entry *entry);
void entry_unlock(struct entry *entry);

void entries_forget_parent(void);
