/*
 * A write past RLIMIT_FSIZE raises SIGXFSZ, as do ftruncate and fallocate, and one into a pipe
 * without a reader raises SIGPIPE. Either ends the host. Here they only fail, with EFBIG or EPIPE.
 *
 * Nothing here allocates, locks, waits, changes errno or is a cancellation point.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* One write. It is cheaper than the macro, since only a failure can have raised a signal. */
long write_without_signals(int fd, const void *bytes, size_t size);

/* Runs a few system calls on this thread. They must not leave the macro by return or break. */
#define WITHOUT_WRITE_SIGNALS(...)                                                                 \
    do {                                                                                           \
        struct write_signals blocked_signals = write_signals_block();                              \
        __VA_ARGS__;                                                                               \
        write_signals_discard(blocked_signals);                                                    \
    } while (0)

/* Sets of signals as the kernel takes them. */
struct write_signals {
    uint64_t mask_before;
    uint64_t pending_before;
};

struct write_signals write_signals_block(void);

/* Drops what the calls raised, keeps what was the host's, and puts the mask back. */
void write_signals_discard(struct write_signals blocked);
