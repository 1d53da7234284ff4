#include "preload/operation/host_state.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "preload/operation/gpu_location.h"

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
