/*
 * CRIU cannot dump an io_uring, so CKSCOPE_IO_URING=0 has libc's syscall() refuse to make one. A
 * seccomp filter would also catch inline system calls, but it takes setuid programs such as
 * nvidia-modprobe from a user's server, and a CRIU that inherits it cannot dump such a server.
 */
#pragma once

#include "common/loaded_object.h"

#define IO_URING_GATE "syscall" /* the function by which libuv and others ask for a ring */

/* Reads the setting, once. The first call always comes from a constructor. */
void io_uring_configure(void);
bool io_uring_is_denied(void);

/* The object must be relocated. */
void io_uring_guard_imports(const struct loaded_object *object);

/* What the host gets in place of `found`, which dlsym gave for IO_URING_GATE. */
void *io_uring_guard(void *found);
