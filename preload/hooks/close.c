/*
 * A host that closes every fd it does not know would close the sink's, and the next event would go
 * into whatever it opens next. To the host, our fds look closed already.
 */
#include <errno.h>
#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/hooks/next.h"
#include "preload/store/store.h"
#include "preload/workers/ranks.h"
#include "tracepoints/sink.h"

#if !__GLIBC_PREREQ(2, 34)
int close_range(unsigned first, unsigned last, int flags);
void closefrom(int first);
#endif

#ifndef SYS_close_range
#define SYS_close_range 436
#endif

static void *_Atomic next_close, *_Atomic next_close_range, *_Atomic next_closefrom;

/*
 * The lookup is done at once, because these functions are also called between fork and exec, and
 * from signal handlers.
 */
__attribute__((constructor)) static void find_next_definitions(void)
{
    next_definition("close", &next_close);
#if __GLIBC_PREREQ(2, 34)
    next_definition("close_range", &next_close_range);
    next_definition("closefrom", &next_closefrom);
#endif
}

static int lower_fd(int a, int b)
{
    return a >= 0 && (b < 0 || a < b) ? a : b;
}

static int next_own_fd(int first)
{
    int of_ranks = ranks_fd();
    return lower_fd(lower_fd(sink_next_fd(first), store_next_fd(first)),
                    of_ranks >= first ? of_ranks : -1);
}

int close(int fd)
{
    if (fd >= 0 && next_own_fd(fd) == fd) {
        errno = EBADF;
        return -1;
    }
    typeof(close) *next = next_definition("close", &next_close);
    return next(fd);
}

static int close_span(unsigned first, unsigned last, int flags)
{
    typeof(close_range) *next = next_close_range;
    return next ? next(first, last, flags) : (int)syscall(SYS_close_range, first, last, flags);
}

int close_range(unsigned first, unsigned last, int flags)
{
    int kept;
    while (first <= INT_MAX && (kept = next_own_fd((int)first)) >= 0 && (unsigned)kept <= last) {
        if ((unsigned)kept > first && close_span(first, kept - 1, flags) != 0)
            return -1;
        if ((unsigned)kept == last)
            return 0;
        first = kept + 1;
    }
    return close_span(first, last, flags);
}

void closefrom(int first)
{
    first = first < 0 ? 0 : first;
    for (int kept; (kept = next_own_fd(first)) >= 0; first = kept + 1)
        if (kept > first && close_span(first, kept - 1, 0) != 0)
            while (first < kept) /* Linux has close_range from 5.9 */
                close(first++);

    typeof(closefrom) *next = next_definition("closefrom", &next_closefrom);
    if (next)
        next(first);
    else if (close_span(first, UINT_MAX, 0) != 0)
        for (long limit = sysconf(_SC_OPEN_MAX); first < limit; first++)
            close(first);
}
