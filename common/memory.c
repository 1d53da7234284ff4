#include "common/memory.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/units.h"

#define KERNEL_SIGSET_SIZE 8
#define NO_SUCH_HOW (-1)

/*
 * rt_sigprocmask copies the set before it looks at `how`, so it answers EFAULT or EINVAL and
 * changes nothing. Unlike process_vm_readv, every seccomp profile allows it.
 */
static bool page_is_readable(uintptr_t page)
{
    int saved_errno = errno;
    syscall(SYS_rt_sigprocmask, NO_SUCH_HOW, page, NULL, KERNEL_SIGSET_SIZE);
    bool readable = page != 0 && errno == EINVAL;
    errno = saved_errno;
    return readable;
}

bool memory_is_readable(const void *address, size_t size)
{
    uintptr_t start = (uintptr_t)address;
    if (start + size < start)
        return false;
    for (uintptr_t page = start - start % SMALL_PAGE; page < start + size; page += SMALL_PAGE)
        if (!page_is_readable(page))
            return false;
    return true;
}

bool memory_read(void *into, const void *from, size_t size)
{
    if (!memory_is_readable(from, size))
        return false;
    memcpy(into, from, size);
    return true;
}
