#include "preload/boost/backing/pages.h"

#include <linux/mempolicy.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/host.h"

#define NODES_MAX 64

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static char *map_aligned(size_t length)
{
    length = round_up(length, sysconf(_SC_PAGESIZE));
    char *wide =
        mmap(NULL, length + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (wide == MAP_FAILED)
        return NULL;
    char *start = (char *)round_up((uintptr_t)wide, HUGE_PAGE);
    if (start > wide)
        munmap(wide, start - wide);
    munmap(start + length, wide + HUGE_PAGE - start);
    return start;
}

char *pages_map(const struct mapping *staging)
{
    if (!(staging->flags & MAP_FIXED))
        return map_aligned(staging->length);
    struct mapping unpopulated = *staging;
    unpopulated.flags &= ~MAP_POPULATE;
    char *start = mapping_make(&unpopulated);
    return start == MAP_FAILED ? NULL : start;
}

char *pages_resize(char *start, size_t length, size_t new_length)
{
    if (mremap(start, length, new_length, 0) != MAP_FAILED)
        return start;
    char *larger = map_aligned(new_length);
    if (larger &&
        mremap(start, length, new_length, MREMAP_MAYMOVE | MREMAP_FIXED, larger) != MAP_FAILED)
        return larger;
    /* `larger` is left: a failed move may have unmapped it, and another thread may own it now. */
    munmap(start, length);
    return NULL;
}

bool pages_make_huge(char *start, size_t length)
{
    const char *mode = host_huge_page_mode();
    return madvise(start, length, MADV_HUGEPAGE) == 0 && *mode && strcmp(mode, "never") != 0 &&
           prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0) != 1;
}

/* A preference, so that a full node is no failure; and none where the user has set a policy. */
void pages_prefer_node(char *start, size_t length, int node)
{
    int policy;
    if (node < 0 || node >= NODES_MAX ||
        syscall(SYS_get_mempolicy, &policy, NULL, 0L, NULL, 0L) != 0 || policy != MPOL_DEFAULT)
        return;
    unsigned long nodes[2] = {1UL << node};
    syscall(SYS_mbind, start, length, MPOL_PREFERRED, nodes, NODES_MAX + 1L, 0L);
}

void pages_pass_to_children(char *start, size_t length, bool pass)
{
    madvise(start, length, pass ? MADV_DOFORK : MADV_DONTFORK);
}

bool pages_discard(char *start, size_t length)
{
    return syscall(SYS_madvise, start, length, MADV_DONTNEED) == 0;
}

bool pages_offer_back(char *start, size_t length)
{
    return syscall(SYS_madvise, start, length, MADV_FREE) == 0;
}
