/*
 * When memory runs out, Jansson leaves values out, libdw leaves out names, and GLib aborts. So
 * malloc is wrapped for the whole program and its libraries, and a failure ends it with one line.
 * The wrappers call the next definition: `record` may run under an allocator in LD_PRELOAD.
 * From glibc 2.34 on, a dlsym that succeeds does not allocate.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "analysis/render/output.h"

#define NEXT(function)                                                                             \
    ({                                                                                             \
        static typeof(function) *_Atomic next;                                                     \
        if (!next)                                                                                 \
            next = dlsym(RTLD_NEXT, #function);                                                    \
        (typeof(function) *)next;                                                                  \
    })

static G_NORETURN void give_up(void)
{
    static const char line[] = "ckscope: out of memory; raise the limit, or use a smaller trace\n";
    output_abandon();
    G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, line, sizeof line - 1);
    _exit(STATUS_FAILED);
}

static void *checked(void *block, size_t size)
{
    if (!block && size)
        give_up();
    return block;
}

void *malloc(size_t size)
{
    return checked(NEXT(malloc)(size), size);
}

void *calloc(size_t count, size_t size)
{
    return checked(NEXT(calloc)(count, size), count ? size : 0);
}

void *realloc(void *block, size_t size)
{
    return checked(NEXT(realloc)(block, size), size);
}

int posix_memalign(void **block, size_t alignment, size_t size)
{
    int error = NEXT(posix_memalign)(block, alignment, size);
    if (error == ENOMEM)
        give_up();
    return error;
}
