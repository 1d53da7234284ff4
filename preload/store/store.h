/* The store: a backing that sends staged bytes to files, and what only it needs of the preload. */
#pragma once

#include "preload/backing/backing.h"
#include "preload/ioctl/decode.h"

/* The exit status of a host that would otherwise run on wrong bytes: EX_IOERR. */
#define STORE_ENDING_STATUS 74

extern const struct backing store_backing;

/* Hears of each buffer at the end of an operation, and before the host is ended. */
typedef void store_listener(const struct event_store *outcome);
void store_listen(store_listener *listener);

/* Whether the store holds any buffer, or has one to clear away. */
bool store_has_buffers(void);

/* After boost_begin() and before the driver starts. False: the restore must be refused. */
bool store_prepare_restore(void);

/* In a restore: no image has this checkpoint, so its files are spent once they are read. */
void store_rule_out_images(void);

/* In an operation: the driver's ioctls that return no error, and its copies outside staging. */
void store_after_ioctl(int fd, const struct ioctl_call *call);
void store_before_other_copy(void *into, size_t size);

/* Whether a restore finds a long run of zeros from that address of a staging buffer on. */
bool store_has_long_zeros_at(const void *address);

/* Completes and closes every file. boost_end() does too; call this first to time it apart. */
void store_close_all(void);

/* Whether a checkpoint has left some bytes nowhere, so that it can never be restored. */
bool store_has_lost_bytes(void);

/* The lowest fd from `first` on that the store has open, or -1. */
int store_next_fd(int first);
