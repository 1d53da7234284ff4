#include "control/files/huge_pages.h"

#include <fcntl.h>

#include "common/host.h"
#include "common/madvise.h"
#include "common/store/format.h"

char *segments_map(int fd, uint64_t offset, size_t size)
{
    char *room = mmap(NULL, size + STORE_SEGMENT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return NULL;
    size_t lead = -(uintptr_t)room % STORE_SEGMENT;
    char *mapped =
        mmap(room + lead, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, (off_t)offset);
    if (mapped == MAP_FAILED) {
        munmap(room, size + STORE_SEGMENT);
        return NULL;
    }
    if (lead)
        munmap(room, lead);
    munmap(mapped + size, STORE_SEGMENT - lead);
    return mapped;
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
