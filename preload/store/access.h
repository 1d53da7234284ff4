/* The two ways to reach the data of an open store file, one segment at a time. */
#pragma once

#include <stdatomic.h>

#include "preload/backing/prefault.h"
#include "preload/workers/thread.h"

struct stored_buffer;

/* A caller may get() so many segments in a row before it uses the first. */
#define ACCESS_WINDOW 4

struct access {
    /* What get() gives is the file itself, so a block that it already holds need not be written. */
    bool is_in_place;

    /* Returns 0 or an errno value. */
    int (*start)(struct stored_buffer *buffer);

    /*
     * The segment's 2 MiB, not yet checked. What is written there is saved in time. On failure it
     * gives NULL and sets `open.facts.error`. The call may move any segment to memory, also this
     * one.
     */
    char *(*get)(struct stored_buffer *buffer, size_t segment);

    /* The driver has written all of the segment, so saving it now is unlikely to be in vain. */
    void (*filled)(struct stored_buffer *buffer, size_t segment);

    /* Afterwards every segment is in the file or in memory, and no thread works ahead. */
    void (*flush)(struct stored_buffer *buffer);

    void (*stop)(struct stored_buffer *buffer);
};

/* A file on tmpfs, mapped whole. */
extern const struct access mapped_access;

struct mapped_access {
    char *data;
    char *spare;            /* a window's segments, for those that are read and not mapped */
    _Atomic uint8_t *pages; /* for each segment, an enum pages_state */
    struct prefault prefault;
    atomic_bool takes_help; /* idle workers may fault its pages in */
    atomic_uint helpers;    /* those that are doing so */
    _Atomic uint64_t huge_bytes, small_bytes;
};

bool mapped_do_idle_task(struct mapped_access *mapped, unsigned worker);

/* Any other file, through a ring of segments and threads that read and write them. */
extern const struct access streamed_access;

/* The ring's usual size. A restore that has zeros to pass takes a larger one. */
#ifndef RING_SLOTS /* the tests' ring is smaller, so that small buffers go round it */
#define RING_SLOTS 64
#endif

/* Each thread has one segment in flight, and a fast disk needs some 64 MiB of them to stay busy. */
#define RING_THREADS (RING_SLOTS / 2)

struct ring_task {
    bool is_write;
    size_t start, size; /* in the segment */
};

struct ring_slot {
    atomic_uint is_busy; /* with a thread, which owns the rest meanwhile */
    size_t segment;
    struct ring_task task;
    int error;
};

struct streamed_access {
    char *ring;
    size_t slot_count;
    struct ring_slot *slots;
    size_t last_got;
    size_t next_ahead; /* the first segment that reading ahead has not looked at */
    size_t cached_end; /* the segments before this one are read through the page cache */

    atomic_uint *queue; /* of busy slots, from `taken` up to `queued` */
    atomic_uint taken, queued;
    atomic_uint wakeups; /* a futex: raised for each queued slot, and at the stop */
    atomic_bool is_stopping;
    struct thread threads[RING_THREADS];
    unsigned thread_count;
    _Atomic uint64_t written_bytes;
};
