#include "preload/operation/host_state.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/host.h"
#include "common/pci.h"
#include "common/sysfile.h"

#define GPUS_FOLDER "/proc/driver/nvidia/gpus"
#define PCI_FOLDER "/sys/bus/pci/devices"
#define MINORS 64

static _Atomic uint64_t opened_minors;

void gpu_location_opened(const char *path)
{
    static const char prefix[] = "/dev/nvidia";
    if (strncmp(path, prefix, strlen(prefix)) != 0)
        return;
    int64_t minor = sysfile_number(path + strlen(prefix));
    if (minor >= 0 && minor < MINORS)
        opened_minors |= UINT64_C(1) << minor;
}

static int64_t pci_number(const char *address, const char *file)
{
    char text[64];
    sysfile_read(text, sizeof text, PCI_FOLDER "/%s/%s", address, file);
    return sysfile_number(text);
}

static int64_t link_nominal(const char *address)
{
    char device[sizeof PCI_FOLDER + NAME_MAX + 1];
    snprintf(device, sizeof device, PCI_FOLDER "/%s", address);
    return pci_link_nominal(device);
}

static bool is_opened(const char *address, uint64_t minors)
{
    char information[1024];
    sysfile_read(information, sizeof information, GPUS_FOLDER "/%s/information", address);
    int64_t minor = sysfile_field(information, "Device Minor:");
    return minor >= 0 && minor < MINORS && (minors >> minor & 1);
}

static void add_gpu(struct gpu_location *location, const char *address, bool is_first)
{
    int node = (int)pci_number(address, "numa_node");
    int64_t link = link_nominal(address);
    location->node = is_first || node == location->node ? node : -1;
    if (is_first || link < location->link_nominal)
        location->link_nominal = link;
}

/* getdents, since opendir allocates. */
static struct gpu_location locate(uint64_t minors)
{
    struct gpu_location location = {.node = -1, .link_nominal = -1};
    long folder = syscall(SYS_openat, AT_FDCWD, GPUS_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return location;
    _Alignas(struct dirent64) char entries[4096];
    long size = syscall(SYS_getdents64, folder, entries, sizeof entries - sizeof(struct dirent64));
    syscall(SYS_close, folder);

    int found = 0;
    for (long at = 0; at < size;) {
        const struct dirent64 *entry = (const void *)(entries + at);
        if (entry->d_name[0] != '.' && is_opened(entry->d_name, minors))
            add_gpu(&location, entry->d_name, found++ == 0);
        at += entry->d_reclen;
    }
    return location;
}

/*
 * The answer is cached, since reading the driver's files in /proc takes its lock. It is read again
 * after CRIU has moved the process to another boot.
 */
struct gpu_location gpu_location(void)
{
    static struct gpu_location known = {.node = -1, .link_nominal = -1};
    static uint64_t known_minors;
    static char known_boot[BOOT_ID_SIZE];

    char boot[BOOT_ID_SIZE] = "";
    host_boot_id(boot);
    if (known_minors != opened_minors || strcmp(boot, known_boot) != 0) {
        known_minors = opened_minors;
        memcpy(known_boot, boot, sizeof boot);
        known = locate(known_minors);
    }
    return known;
}

static int thread_node(void)
{
    unsigned node;
    return syscall(SYS_getcpu, NULL, &node, NULL) == 0 ? (int)node : -1;
}

struct event_host_state host_state_read(const struct cgroup_cpu *cpu)
{
    struct cgroup_memory memory = cgroup_memory(0);
    struct gpu_location gpu = gpu_location();
    return (struct event_host_state){
        .huge_pages = host_huge_page_mode(),
        .thread_node = thread_node(),
        .gpu_node = gpu.node,
        .cpus = host_allowed_cpus(),
        .cpu_quota_milli = cpu->quota_milli,
        .memory_limit = memory.limit,
        .memory_used = memory.used,
        .memory_available = host_memory_available(),
        .link_nominal = gpu.link_nominal,
    };
}
