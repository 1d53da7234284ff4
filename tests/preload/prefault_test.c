/* Faulting ahead gives pages of the buffer's own. CMake builds this with each compiler. */
#include "preload/backing/prefault.h"

#include <fcntl.h>
#include <unistd.h>

#include "preload/backing/pages.h"
#include "tests/unit.h"

#define PAGE host_page_size()
#define LENGTH (3 * HUGE_PAGE + 320 * KIB)

/* mincore would also count the shared page of zeros, which is all that a read brings. */
static size_t bytes_in_own_pages(const char *start)
{
    const uint64_t present_and_exclusive = UINT64_C(1) << 63 | UINT64_C(1) << 56;
    uint64_t entries[LENGTH / SMALL_PAGE];
    int pagemap = open("/proc/self/pagemap", O_RDONLY);
    off_t first = (uintptr_t)start / PAGE * sizeof entries[0];
    size_t size = LENGTH / PAGE * sizeof entries[0];
    assert_int_equal(pread(pagemap, entries, size, first), size);
    close(pagemap);

    size_t bytes = 0;
    for (size_t i = 0; i < LENGTH / PAGE; i++)
        bytes += (entries[i] & present_and_exclusive) == present_and_exclusive ? PAGE : 0;
    return bytes;
}

static void fault_in_with(int advice)
{
    skip_if_emulated();
    char *start = pages_map(&(struct mapping){.length = LENGTH});
    madvise(start, LENGTH, advice);
    start[HUGE_PAGE] = 7;
    assert_in_range(bytes_in_own_pages(start), PAGE, HUGE_PAGE);

    struct prefault prefault;
    prefault_init(&prefault, LENGTH, pages_touch, start);
    prefault_all_from(&prefault, 0);
    while (prefault_wants(&prefault, 0))
        prefault_step(&prefault);
    assert_int_equal(bytes_in_own_pages(start), LENGTH);
    assert_int_equal(start[HUGE_PAGE], 7);
    munmap(start, LENGTH);
}

UNIT_TEST(small_pages_become_resident)
{
    fault_in_with(MADV_NOHUGEPAGE);
}

UNIT_TEST(huge_pages_become_resident)
{
    fault_in_with(MADV_HUGEPAGE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_pages_become_resident),
        cmocka_unit_test(huge_pages_become_resident),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
