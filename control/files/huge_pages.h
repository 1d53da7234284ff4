/* Huge pages for a store file on tmpfs. They fill and read faster than small ones. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A shared, writable mapping that is aligned for huge pages, or NULL. munmap() ends it. */
char *segments_map(int fd, uint64_t offset, size_t size);

/* `mapped` is the file from `offset` on, and `size` is whole segments. The kernel may decline. */
void segments_make_huge(int fd, uint64_t offset, char *mapped, size_t size);
