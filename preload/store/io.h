/*
 * Bytes to and from an open store file, from any thread. Memory, offset and size are multiples of
 * 4 KiB. Each returns 0 or an errno value, and leaves errno alone.
 */
#pragma once

#include "preload/store/file.h"

/* How often a read is tried before it counts as failed. */
#define STORE_READ_TRIES 3

/* A file that ends too soon gives ENODATA. */
int store_read(struct store_file *file, void *into, uint64_t offset, size_t size);

/*
 * On success the bytes have reached the device, so that memory need not keep them. Without direct
 * I/O, only one thread may write at a time: the kernel tells just one of a failed write-back. The
 * caller has SIGXFSZ blocked.
 */
int store_write(struct store_file *file, const void *from, uint64_t offset, size_t size);

/*
 * Switches a file that has direct I/O to the page cache, or back. Reads that are under way get the
 * same bytes either way.
 */
void store_use_cache(const struct store_file *file, bool wanted);

/*
 * With the cache in use: whether the cache has the byte at that offset. This does not wait for the
 * disk.
 */
bool store_is_cached(const struct store_file *file, uint64_t offset);

/* Whether a writer is still filling the file. common/store/format.h has the rule. */
bool store_is_arriving(const struct store_file *file);

/* Returns once that range of an arriving file is whole, or its writer has gone. */
void store_await_arrival(const struct store_file *file, uint64_t offset, size_t size);

/* Allocates a range's space, where the file system can. The range lies within the file. */
int store_allocate(const struct store_file *file, uint64_t offset, uint64_t size);

/* Empties a range and frees its space. Not every file system can. */
int store_punch(const struct store_file *file, uint64_t offset, uint64_t size);
