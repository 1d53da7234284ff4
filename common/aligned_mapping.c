#include "common/aligned_mapping.h"

#include <sys/mman.h>

#include "common/host.h"

char *map_aligned(size_t length, int protection, int flags)
{
    length = round_up(length, host_page_size());
    char *wide =
        mmap(NULL, length + HUGE_PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    if (wide == MAP_FAILED)
        return NULL;
    char *start = (char *)round_up((uintptr_t)wide, HUGE_PAGE);
    if (start > wide)
        munmap(wide, start - wide);
    munmap(start + length, wide + HUGE_PAGE - start);
    return start;
}
