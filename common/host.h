/*
 * What the kernel says about the host and a process's limits. Nothing here allocates or locks, so
 * the preload may ask during an operation. -1 means unknown, or no limit. A pid of 0 is the caller.
 */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/units.h"

uint64_t host_page_size(void);

/*
 * The size of the kernel's ordinary huge page: 2 MiB where pages have 4 KiB, but 512 MiB where they
 * have 64 KiB. MADV_COLLAPSE makes no other size.
 */
uint64_t largest_huge_page(uint64_t page_size);

#define HUGE_PAGE (2 * MIB)

/* The setting for pages of that size: "always", "madvise" or "never"; "" if unknown or absent. */
const char *host_huge_page_mode(void);

/* The same with the file to change, for a folder laid out as this one. */
#define HUGE_PAGE_FOLDER "/sys/kernel/mm/transparent_hugepage"
struct huge_page_setting {
    const char *mode;
    const char *file; /* that decides it, below the folder */
};
struct huge_page_setting huge_page_setting_in(const char *folder, uint64_t page_size);

int64_t host_memory_available(void);

#define BOOT_ID_SIZE 40
void host_boot_id(char text[BOOT_ID_SIZE]);

/* The inode of the caller's pid namespace; 0 if unknown. */
uint64_t host_pid_namespace(void);

/* The CPUs in the calling thread's affinity mask. */
int host_allowed_cpus(void);

/* The limits that bind, of the cgroup and its ancestors, in either version of cgroups. */
struct cgroup_memory {
    int64_t limit;          /* memory.max or memory.high, of the group with the least room left */
    int64_t used;           /* by that group, less the file cache that it can drop */
    int64_t smallest_limit; /* of any of the groups */
};
struct cgroup_memory cgroup_memory(pid_t pid);

struct cgroup_cpu {
    int64_t quota_milli;  /* 1000 is one CPU */
    int64_t throttled_ns; /* so far, of the group that has the quota */
};
struct cgroup_cpu cgroup_cpu(pid_t pid);
