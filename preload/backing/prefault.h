/*
 * Faults a buffer's pages in ahead of the copy, one huge page a step. This is only for speed: a
 * step changes no byte, and a copy that gets there first takes the fault itself.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* One step. It runs on workers too, and so under the rules of thread.h. */
typedef void prefault_function(void *context, size_t offset, size_t size);

struct prefault {
    prefault_function *fault_in;
    void *context;
    size_t length;
    _Atomic size_t next;   /* offsets: where the next step goes */
    _Atomic size_t limit;  /* where the steps stop */
    _Atomic size_t urgent; /* up to where the copy needs every worker's help */
    atomic_uint copiers;   /* workers that otherwise stay free for the copy */
};

void prefault_init(struct prefault *prefault, size_t length, prefault_function *fault_in,
                   void *context);

void prefault_all_from(struct prefault *prefault, size_t offset);

/* Stops the steps; they will not go back before `offset`. */
void prefault_pause(struct prefault *prefault, size_t offset);

/*
 * Call this before a copy to that range. Returns whether the caller had to fault pages in itself.
 */
bool prefault_keep_ahead(struct prefault *prefault, size_t offset, size_t size, unsigned threads);

bool prefault_wants(const struct prefault *prefault, unsigned worker);
void prefault_step(struct prefault *prefault);
