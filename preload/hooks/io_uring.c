#include "preload/hooks/io_uring.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/setting.h"
#include "common/setup_page.h"
#include "preload/hooks/next.h"

#ifndef SYS_io_uring_setup
#define SYS_io_uring_setup 425
#endif

static long (*next_syscall)(long number, ...); /* NULL unless io_uring is denied */

void io_uring_configure(void)
{
    static bool is_configured;
    if (is_configured)
        return;
    is_configured = true;
    if (!setting_is_on("CKSCOPE_IO_URING", true))
        next_syscall = libc_dlsym()(RTLD_NEXT, IO_URING_GATE);
    setup_page.denies_io_uring = io_uring_is_denied();
}

BEFORE_SANITIZERS bool io_uring_is_denied(void)
{
    return next_syscall;
}

/* Answers as a kernel without io_uring does. Like libc's, it passes six arguments on, always. */
static long guarded_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number != SYS_io_uring_setup)
        return next_syscall(number, a, b, c, d, e, f);
    errno = ENOSYS;
    return -1;
}

/* Any other definition is a shim's, or the one that a shim forwards to, and stays as it is. */
void *io_uring_guard(void *found)
{
    return found == next_syscall ? (void *)guarded_syscall : found;
}

static void *guard_import(const struct loaded_object *object, const char *name, void *bound)
{
    if (strcmp(name, IO_URING_GATE) != 0)
        return NULL;
    if (loaded_object_contains(object, bound))
        bound = libc_dlsym()(RTLD_DEFAULT, name);
    return bound == next_syscall ? guarded_syscall : NULL;
}

void io_uring_guard_imports(const struct loaded_object *object)
{
    if (io_uring_is_denied())
        loaded_object_rebind(object, guard_import);
}
