#include "control/files/huge_pages.h"

#include <fcntl.h>

#include "common/aligned_mapping.h"
#include "common/host.h"
#include "common/madvise.h"
#include "common/store/format.h"

char *segments_map(int fd, uint64_t offset, size_t size)
{
    char *start = map_aligned(size, PROT_NONE, 0);
    if (start && mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
                      (off_t)offset) == MAP_FAILED) {
        munmap(start, size);
        return NULL;
    }
    return start;
}

/* MADV_COLLAPSE passes over a segment that has no page at all. */
void segments_make_huge(int fd, uint64_t offset, char *mapped, size_t size)
{
    if (largest_huge_page(host_page_size()) != STORE_SEGMENT)
        return;
    for (size_t at = 0; at < size; at += STORE_SEGMENT)
        if (fallocate(fd, 0, (off_t)(offset + at), 1) != 0)
            return;
    madvise(mapped, size, MADV_COLLAPSE);
}
