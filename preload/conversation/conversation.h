/* Follows what libcuda reads and writes on its pipes, and so finds operations at both ends. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "preload/base/mapping.h"

void conversation_before_open(const char *path);

/* `result` is what read() returned, and errno is still its own. A refused request is changed. */
void conversation_after_read(int fd, void *bytes, size_t size, ssize_t result);

/* Returns the bytes to write: those given, unless they are the reply to a refused request. */
const void *conversation_before_write(int fd, const void *bytes, size_t size);
void conversation_write_failed(int fd, size_t size);

/* unknown_conversation.c */

/*
 * This thread has read from a pipe what may be a request: if a sink is to be loaded, now is the
 * time.
 */
void unknown_conversation_heard(void);

/* Makes a mapping that looks like staging outside any operation; traced on the driver's thread. */
void *unknown_conversation_map(const struct mapping *mapping);
