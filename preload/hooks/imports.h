/* libcuda's calls into libc, which come to us instead. No other library's do. */
#pragma once

#include <poll.h>
#include <stdio.h>
#include <sys/types.h>

#include "common/loaded_object.h"

bool imports_redirect(const struct loaded_object *libcuda);

/*
 * What libcuda's memcpy would have been. Driver 580 asks for that of glibc 2.2.5, which allows
 * overlap and is slower than today's: with any other we would not measure the driver as it is.
 */
extern void *(*driver_memcpy)(void *into, const void *from, size_t size);

/* memory_hooks.c */
void *hook_mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset);
int hook_munmap(void *address, size_t length);
void *hook_memcpy(void *into, const void *from, size_t size);

/* file_hooks.c */
int hook_ioctl(int fd, unsigned long request, void *argument);
int hook_open(const char *path, int flags, mode_t mode);
int hook_close(int fd);
int hook_poll(struct pollfd *fds, nfds_t count, int timeout_ms);
ssize_t hook_read(int fd, void *bytes, size_t size);
ssize_t hook_write(int fd, const void *bytes, size_t size);
FILE *hook_fopen(const char *path, const char *mode);
int hook_fclose(FILE *file);
