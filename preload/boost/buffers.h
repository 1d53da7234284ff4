/*
 * The staging buffers that boost holds in memory, and the way of each:
 *
 *     UNUSED -> IN_USE -+-> EMPTYING --+-> UNUSED
 *                ^      |              v
 *                |      +-> SET_ASIDE -> KEPT
 *                +------------------------+
 *
 * A buffer is in use from the driver's mmap to its munmap. The workers then empty it beside the
 * driver's remaining work, unless it has huge pages and is to be kept. Each step passes through
 * CHANGING, and the operation's end leaves none emptying or set aside.
 */
#pragma once

#include "preload/backing/prefault.h"
#include "preload/base/mapping.h"

enum buffer_state {
    BUFFER_UNUSED,
    BUFFER_CHANGING, /* one thread has it to itself */
    BUFFER_IN_USE,
    BUFFER_EMPTYING,
    BUFFER_SET_ASIDE, /* to be kept, once the workers have left */
    BUFFER_KEPT,
};

struct buffer {
    _Atomic enum buffer_state state;
    atomic_uint helpers; /* workers that are faulting its pages in, or freeing them */
    char *start;
    size_t length;
    size_t reused_length; /* came from a kept buffer, with its pages and its old bytes */
    bool has_huge_pages;
    bool is_fixed; /* the driver chose the address */
    bool will_be_kept;
    bool is_offered_back;
    atomic_bool is_empty;
    struct prefault prefault;
    _Atomic size_t emptied; /* bytes handed out to be emptied */
};

/* NULL if no buffer can be had. `node` is where its pages should be, or -1. */
struct buffer *buffer_map(const struct mapping *staging, int node);

/* The buffer in use that holds the whole range, or NULL. */
struct buffer *buffer_holding(const void *address, size_t size);

/* Returns false if the caller must unmap the buffer at once. */
bool buffer_release(struct buffer *buffer, bool keep);

void buffers_disown(void *address, size_t length);

/* A pool_idle_task: faults a few pages in, or frees a few. */
bool buffers_do_idle_task(unsigned worker);
void buffers_finish_idle_tasks(void);

/*
 * Call this once the workers have left. To offer a huge page back, the kernel interrupts every
 * other CPU that runs the process, so one thread alone is many times faster than the pool.
 */
void buffers_keep_those_set_aside(void);

size_t buffers_kept_bytes(void);
void buffers_forget_parent(void);
