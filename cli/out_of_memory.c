/*
 * Ends any command with one line when memory runs out. Otherwise GLib would abort, libdw would
 * leave names out of a report, and Jansson would leave values out of a report or a snapshot's
 * manifest. GLib and libdw have no hook for their allocator, so malloc itself is wrapped.
 *
 * The wrappers call the next definition, since `record` may run under an allocator in LD_PRELOAD.
 * From glibc 2.34 on, a dlsym that succeeds does not allocate.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/render/output.h"
#include "cli/commands/commands.h"

#define NEXT(function)                                                                             \
    ({                                                                                             \
        static typeof(function) *_Atomic next;                                                     \
        if (!next)                                                                                 \
            next = dlsym(RTLD_NEXT, #function);                                                    \
        (typeof(function) *)next;                                                                  \
    })

static G_NORETURN void give_up(void)
{
    const char *line = running_command && running_command->reads_traces
                           ? "ckscope: out of memory; raise the limit, or use a smaller trace\n"
                           : "ckscope: out of memory; raise the limit\n";
    output_abandon();
    G_GNUC_UNUSED ssize_t written = write(STDERR_FILENO, line, strlen(line));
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
