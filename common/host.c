#include "common/host.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/sysfile.h"

static const char *chosen_mode(const char *folder, const char *file)
{
    char modes[64];
    sysfile_read(modes, sizeof modes, "%s/%s", folder, file);
    if (strstr(modes, "[always]"))
        return "always";
    if (strstr(modes, "[madvise]"))
        return "madvise";
    return strstr(modes, "[never]") ? "never" : "";
}

uint64_t host_page_size(void)
{
    return getpagesize();
}

uint64_t largest_huge_page(uint64_t page_size)
{
    return page_size / sizeof(uint64_t) * page_size;
}

/* From Linux 6.8 on, each size has a setting. The global one holds where that says "inherit". */
static struct huge_page_setting setting_for_2_mib(const char *folder)
{
    const char *file = "hugepages-2048kB/enabled", *mode = chosen_mode(folder, file);
    if (*mode)
        return (struct huge_page_setting){mode, file};
    return (struct huge_page_setting){chosen_mode(folder, "enabled"), "enabled"};
}

/* MADV_HUGEPAGE gets the largest size that is on, so 2 MiB needs the larger size set to "never". */
struct huge_page_setting huge_page_setting_in(const char *folder, uint64_t page_size)
{
    uint64_t largest = largest_huge_page(page_size);
    if (largest > HUGE_PAGE) {
        char file[64];
        snprintf(file, sizeof file, "hugepages-%" PRIu64 "kB/enabled", largest / KIB);
        if (strcmp(chosen_mode(folder, file), "never") != 0)
            return (struct huge_page_setting){"", "enabled"};
    }
    return setting_for_2_mib(folder);
}

const char *host_huge_page_mode(void)
{
    return huge_page_setting_in(HUGE_PAGE_FOLDER, host_page_size()).mode;
}

int64_t host_memory_available(void)
{
    char meminfo[512];
    sysfile_read(meminfo, sizeof meminfo, "/proc/meminfo");
    int64_t kib = sysfile_field(meminfo, "MemAvailable:");
    return kib < 0 ? -1 : kib * (int64_t)KIB;
}

void host_boot_id(char text[BOOT_ID_SIZE])
{
    sysfile_read(text, BOOT_ID_SIZE, "/proc/sys/kernel/random/boot_id");
}

uint64_t host_pid_namespace(void)
{
    return sysfile_namespace("/proc/self/ns/pid");
}

int host_allowed_cpus(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : -1;
}
