#include "preload/backing/pages.h"

#include <linux/mempolicy.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/aligned_mapping.h"
#include "common/sysfile.h"

#define NODES_MAX 64

static char *map_memory(size_t length)
{
    return map_aligned(length, PROT_READ | PROT_WRITE, 0);
}

char *pages_map_own(size_t length)
{
    char *start = map_memory(length);
    if (start) {
        madvise(start, length, MADV_HUGEPAGE);
        pages_pass_to_children(start, length, false);
    }
    return start;
}

char *pages_reserve(void *address, size_t length)
{
    if (!address)
        return map_aligned(length, PROT_NONE, MAP_NORESERVE);
    char *start = mmap(address, length, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

char *pages_map(const struct mapping *staging)
{
    if (!(staging->flags & MAP_FIXED))
        return map_memory(staging->length);
    struct mapping unpopulated = *staging;
    unpopulated.flags &= ~MAP_POPULATE;
    char *start = mapping_make(&unpopulated);
    return start == MAP_FAILED ? NULL : start;
}

bool pages_are_limited(void)
{
    struct rlimit addresses, data;
    return getrlimit(RLIMIT_AS, &addresses) != 0 || addresses.rlim_cur != RLIM_INFINITY ||
           getrlimit(RLIMIT_DATA, &data) != 0 || data.rlim_cur != RLIM_INFINITY;
}

char *pages_resize(char *start, size_t length, size_t new_length)
{
    if (mremap(start, length, new_length, 0) != MAP_FAILED)
        return start;
    char *larger = pages_are_limited() ? NULL : map_memory(new_length);
    if (larger &&
        mremap(start, length, new_length, MREMAP_MAYMOVE | MREMAP_FIXED, larger) != MAP_FAILED)
        return larger;
    /*
     * `larger` is not unmapped: a failed move may have unmapped it, and another thread may own it
     * now.
     */
    munmap(start, length);
    return NULL;
}

/*
 * An atomic OR with 0 faults a page in and changes no byte, even beside a copy, which TSan cannot
 * know. Each small page gets one, in case there is no huge page. The 0 is volatile, or Clang would
 * turn the OR into a read, which allocates no page.
 */
__attribute__((no_sanitize("thread"))) void pages_touch(void *start, size_t offset, size_t size)
{
    static const volatile char nothing = 0;
    for (size_t at = offset; at < offset + size; at += SMALL_PAGE)
        __atomic_fetch_or((char *)start + at, nothing, __ATOMIC_RELAXED);
}

/*
 * Larger pages than HUGE_PAGE are declined. Threads fault in HUGE_PAGE each, so all of them would
 * meet in one such page, and each would take and clear 512 MiB for it.
 */
bool pages_make_huge(char *start, size_t length)
{
    const char *mode = host_huge_page_mode();
    if (!*mode && largest_huge_page(host_page_size()) > HUGE_PAGE) {
        madvise(start, length, MADV_NOHUGEPAGE);
        return false;
    }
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

bool pages_offer_was_heard(void)
{
    static atomic_bool was_heard; /* remembered, since the kernel walks every page to answer */
    char totals[2048];
    if (!was_heard && sysfile_read(totals, sizeof totals, "/proc/self/smaps_rollup"))
        was_heard = sysfile_field(totals, "LazyFree:") > 0;
    return was_heard;
}
