#include "common/cgroup.h"

#include <stdio.h>
#include <string.h>

#include "common/sysfile.h"
#include "common/units.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"
#define MEMBERSHIP_MAX 4096
#define V1_NO_LIMIT (INT64_C(1) << 62) /* version 1 says "none" with a number near 2^63 */

struct group {
    char folder[1024];
    size_t top_length;
    bool v1;
};

static bool lists(const char *names, const char *controller)
{
    for (;;) {
        size_t length = strcspn(names, ",:\n");
        if (length == strlen(controller) && strncmp(names, controller, length) == 0)
            return true;
        if (names[length] != ',')
            return false;
        names += length + 1;
    }
}

/* Lines read "id:controller,controller:path", with no controller for version 2. */
static const char *path_for(const char *membership, const char *controller)
{
    for (const char *line = membership; line; line = sysfile_next_line(line)) {
        const char *names = strchr(line, ':');
        const char *path = names ? strchr(names + 1, ':') : NULL;
        if (path && lists(names + 1, controller))
            return path + 1;
    }
    return NULL;
}

static struct group group_of(const char *mount, const char *membership, const char *controller)
{
    const char *path = path_for(membership, controller);
    struct group group = {.v1 = path != NULL};
    if (!path)
        path = path_for(membership, "");
    if (!path)
        path = "";
    snprintf(group.folder, sizeof group.folder, "%s/%s", mount, group.v1 ? controller : "");
    group.top_length = strlen(group.folder);
    snprintf(group.folder + group.top_length, sizeof group.folder - group.top_length, "%.*s",
             (int)strcspn(path, "\n"), path);
    return group;
}

/* In a container only the top may exist: it is then the container's own group. */
static bool move_to_parent(struct group *group)
{
    char *slash = strrchr(group->folder + group->top_length, '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}

static int64_t read_field(const struct group *group, const char *file, const char *key)
{
    char text[2048];
    sysfile_read(text, sizeof text, "%s/%s", group->folder, file);
    return sysfile_field(text, key);
}

static int64_t read_number(const struct group *group, const char *file)
{
    return read_field(group, file, "");
}

static int64_t memory_used(const struct group *group)
{
    int64_t used = read_number(group, group->v1 ? "memory.usage_in_bytes" : "memory.current");
    int64_t inactive =
        read_field(group, "memory.stat", group->v1 ? "total_inactive_file " : "inactive_file ");
    int64_t active =
        read_field(group, "memory.stat", group->v1 ? "total_active_file " : "active_file ");
    return inactive >= 0 && active >= 0 && inactive + active <= used ? used - inactive - active
                                                                     : used;
}

static int64_t lesser_limit(int64_t one, int64_t other)
{
    return one < 0 || (other >= 0 && other < one) ? other : one;
}

/* Above memory.high a group is not killed, but throttled nearly to a halt. */
static int64_t memory_limit(const struct group *group)
{
    if (!group->v1)
        return lesser_limit(read_number(group, "memory.max"), read_number(group, "memory.high"));
    int64_t limit = read_number(group, "memory.limit_in_bytes");
    return limit < V1_NO_LIMIT ? limit : -1;
}

struct cgroup_memory cgroup_memory_in(const char *mount, const char *membership)
{
    struct cgroup_memory memory = {.limit = -1, .used = -1, .smallest_limit = -1};
    struct group group = group_of(mount, membership, "memory");
    do {
        int64_t limit = memory_limit(&group);
        if (limit < 0)
            continue;
        int64_t used = memory_used(&group);
        if (memory.limit < 0 || limit - used < memory.limit - memory.used) {
            memory.limit = limit;
            memory.used = used;
        }
        memory.smallest_limit = lesser_limit(memory.smallest_limit, limit);
    } while (move_to_parent(&group));
    return memory;
}

static int64_t quota_milli(const struct group *group)
{
    int64_t quota, period;
    if (group->v1) {
        quota = read_number(group, "cpu.cfs_quota_us");
        period = quota > 0 ? read_number(group, "cpu.cfs_period_us") : -1;
    } else {
        char both[64];
        sysfile_read(both, sizeof both, "%s/cpu.max", group->folder);
        quota = sysfile_number(both);
        period = sysfile_number(both + strcspn(both, " "));
    }
    return quota > 0 && period > 0 ? quota * 1000 / period : -1;
}

static int64_t throttled_ns(const struct group *group)
{
    if (group->v1)
        return read_field(group, "cpu.stat", "throttled_time ");
    int64_t us = read_field(group, "cpu.stat", "throttled_usec ");
    return us < 0 ? -1 : us * NS_PER_US;
}

struct cgroup_cpu cgroup_cpu_in(const char *mount, const char *membership)
{
    struct cgroup_cpu cpu = {.quota_milli = -1, .throttled_ns = -1};
    struct group group = group_of(mount, membership, "cpu");
    do {
        int64_t quota = quota_milli(&group);
        if (quota > 0 && (cpu.quota_milli < 0 || quota < cpu.quota_milli))
            cpu = (struct cgroup_cpu){.quota_milli = quota, .throttled_ns = throttled_ns(&group)};
    } while (move_to_parent(&group));
    return cpu;
}

static const char *read_membership(pid_t pid, char text[MEMBERSHIP_MAX])
{
    if (pid)
        sysfile_read(text, MEMBERSHIP_MAX, "/proc/%d/cgroup", pid);
    else
        sysfile_read(text, MEMBERSHIP_MAX, "/proc/self/cgroup");
    return text;
}

struct cgroup_memory cgroup_memory(pid_t pid)
{
    char membership[MEMBERSHIP_MAX];
    return cgroup_memory_in(CGROUP_MOUNT, read_membership(pid, membership));
}

struct cgroup_cpu cgroup_cpu(pid_t pid)
{
    char membership[MEMBERSHIP_MAX];
    return cgroup_cpu_in(CGROUP_MOUNT, read_membership(pid, membership));
}
