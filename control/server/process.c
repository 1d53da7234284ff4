#include "control/server/process.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/cuda_checkpoint.h"
#include "common/host.h"
#include "common/sysfile.h"

char *process_read(pid_t pid, const char *name, gsize *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *contents = NULL;
    g_file_get_contents(path, &contents, size, NULL);
    return contents;
}

/* `text` is the stat file of a process or a thread. */
static bool parse_stat(const char *text, struct process_stat *stat)
{
    const char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    if (!name || !*sysfile_stat_field(text, STAT_START_TIME))
        return false;
    snprintf(stat->name, sizeof stat->name, "%.*s", (int)(name_end - name - 1), name + 1);
    stat->state = *sysfile_stat_field(text, STAT_STATE);
    stat->parent = sysfile_number(sysfile_stat_field(text, STAT_PARENT));
    stat->session = sysfile_number(sysfile_stat_field(text, STAT_SESSION));
    stat->start_ticks = sysfile_number(sysfile_stat_field(text, STAT_START_TIME));
    return true;
}

bool process_stat(pid_t pid, struct process_stat *stat)
{
    char text[STAT_SIZE];
    *stat = (struct process_stat){.pid = pid};
    sysfile_read(text, sizeof text, "/proc/%d/stat", pid);
    return parse_stat(text, stat);
}

bool process_is_alive(pid_t pid)
{
    struct process_stat stat;
    return process_stat(pid, &stat) && !strchr("ZX", stat.state);
}

bool process_is_frozen(pid_t pid)
{
    /* A host that mounts both versions has version 2 in a folder beside the controllers of 1. */
    bool has_both = access("/sys/fs/cgroup/cgroup.controllers", F_OK) != 0;
    const char *version_2 = has_both ? "/sys/fs/cgroup/unified" : "/sys/fs/cgroup";
    g_autofree char *membership = process_read(pid, "cgroup", NULL);
    g_auto(GStrv) lines = g_strsplit(membership ? membership : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        char text[256] = "";
        const char *version_1 = strstr(*line, ":freezer:");
        if (version_1)
            sysfile_read(text, sizeof text, "/sys/fs/cgroup/freezer%s/freezer.state",
                         version_1 + strlen(":freezer:"));
        else if (g_str_has_prefix(*line, "0::"))
            sysfile_read(text, sizeof text, "%s%s/cgroup.events", version_2, *line + 3);
        if (strstr(text, "FROZEN") || strstr(text, "frozen 1"))
            return true;
    }
    return false;
}

int64_t process_memory_below_limit(pid_t pid)
{
    struct cgroup_memory cgroup = cgroup_memory(pid);
    return cgroup.limit < 0 ? -1 : MAX(cgroup.limit - MAX(cgroup.used, 0), 0);
}

GArray *process_list(void)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(struct process_stat));
    g_autoptr(GDir) entries = g_dir_open("/proc", 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        struct process_stat stat;
        if (g_ascii_isdigit(*name) && process_stat(sysfile_number(name), &stat))
            g_array_append_val(all, stat);
    }
    return all;
}

GArray *process_tree(pid_t root)
{
    g_autoptr(GArray) all = process_list();
    GArray *tree = g_array_new(FALSE, FALSE, sizeof(struct process_stat));
    for (guint i = 0; i < all->len && !tree->len; i++) {
        if (g_array_index(all, struct process_stat, i).pid == root) {
            g_array_append_val(tree, g_array_index(all, struct process_stat, i));
            g_array_remove_index(all, i);
        }
    }
    for (guint parent = 0; parent < tree->len; parent++) {
        for (guint i = 0; i < all->len; i++) {
            const struct process_stat *other = &g_array_index(all, struct process_stat, i);
            if (other->parent == g_array_index(tree, struct process_stat, parent).pid)
                g_array_append_vals(tree, other, 1);
        }
    }
    return tree;
}

int64_t process_status_number(pid_t pid, const char *key)
{
    g_autofree char *status = process_read(pid, "status", NULL);
    for (const char *line = status; line; line = sysfile_next_line(line)) {
        if (!g_str_has_prefix(line, key))
            continue;
        const char *tab = memrchr(line, '\t', strcspn(line, "\n"));
        return tab ? strtoll(tab, NULL, 10) : -1;
    }
    return -1;
}

pid_t process_inner_pid(pid_t pid)
{
    int64_t inner = process_status_number(pid, "NSpid:");
    return inner > 0 ? inner : pid;
}

uint64_t process_namespace(pid_t pid, const char *kind)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/ns/%s", pid, kind);
    return sysfile_namespace(path);
}

bool process_shares_namespace(pid_t pid, const char *kind)
{
    return process_namespace(pid, kind) == process_namespace(getpid(), kind);
}

/* Capabilities in another user namespace give the process nothing in ours. */
struct rights *process_rights(pid_t pid)
{
    g_autofree char *status = process_read(pid, "status", NULL);
    const char *effective = status ? strstr(status, "\nCapEff:") : NULL;
    struct rights *rights =
        rights_new(process_status_number(pid, "Uid:"), process_status_number(pid, "Gid:"),
                   effective && process_shares_namespace(pid, "user")
                       ? strtoull(effective + strlen("\nCapEff:"), NULL, 16)
                       : 0);
    char *groups = status ? strstr(status, "\nGroups:") : NULL, *end;
    for (groups = groups ? groups + strlen("\nGroups:") : NULL; groups; groups = end) {
        gid_t group = strtoul(groups, &end, 10);
        if (end == groups)
            break;
        g_array_append_val(rights->groups, group);
    }
    return rights;
}

char **process_environment(pid_t pid)
{
    gsize size = 0;
    g_autofree char *block = process_read(pid, "environ", &size);
    g_autoptr(GStrvBuilder) variables = g_strv_builder_new();
    for (gsize at = 0; at < size; at += strlen(block + at) + 1)
        g_strv_builder_add(variables, block + at);
    return g_strv_builder_end(variables);
}

char *process_path(pid_t pid, const char *path)
{
    return g_strdup_printf("/proc/%d/%s%s", pid, g_path_is_absolute(path) ? "root" : "cwd/", path);
}

static void clear_mapping(void *mapping)
{
    g_free(((struct mapping *)mapping)->path);
}

GArray *process_mappings(pid_t pid)
{
    g_autofree char *text = process_read(pid, "maps", NULL);
    if (!text)
        return NULL;
    GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct mapping));
    g_array_set_clear_func(mappings, clear_mapping);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        struct mapping mapping;
        int path_at = 0;
        if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %*s %*s %*s %n", &mapping.start, &mapping.end,
                   mapping.permissions, &path_at) != 3)
            continue;
        mapping.path = g_strdup(line + path_at);
        g_array_append_val(mappings, mapping);
    }
    return mappings;
}

const char *mappings_find(const GArray *mappings, const char *name)
{
    for (guint i = 0; i < mappings->len; i++) {
        const char *path = g_array_index(mappings, struct mapping, i).path;
        if (g_str_has_prefix(basename(path), name))
            return path;
    }
    return NULL;
}

static void clear_open_file(void *file)
{
    g_free(((struct open_file *)file)->path);
}

GArray *process_open_files(pid_t pid)
{
    GArray *files = g_array_new(FALSE, FALSE, sizeof(struct open_file));
    g_array_set_clear_func(files, clear_open_file);
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *link = g_build_filename(folder, name, NULL);
        struct open_file file = {sysfile_number(name), g_file_read_link(link, NULL)};
        if (file.path)
            g_array_append_val(files, file);
    }
    return files;
}

bool path_is_gpu_file(const char *path)
{
    return g_str_has_prefix(path, "/dev/nvidia") ||
           (g_str_has_prefix(path, "/memfd:") && strstr(path, "dev/nvidia"));
}

/* Between requests, the driver's thread sleeps in poll(). */
static enum driver_thread read_thread(pid_t pid, const char *tid)
{
    char text[STAT_SIZE], waits_in[128];
    struct process_stat thread;
    sysfile_read(text, sizeof text, "/proc/%d/task/%s/stat", pid, tid);
    if (!parse_stat(text, &thread) || !is_checkpoint_thread_name(thread.name) ||
        strchr("ZX", thread.state))
        return DRIVER_THREAD_NONE;
    if (g_ascii_toupper(thread.state) == 'T')
        return DRIVER_THREAD_STOPPED;

    sysfile_read(waits_in, sizeof waits_in, "/proc/%d/task/%s/wchan", pid, tid);
    bool may_poll = strlen(waits_in) <= 1 || strstr(waits_in, "poll");
    return thread.state == 'S' && may_poll ? DRIVER_THREAD_IDLE : DRIVER_THREAD_BUSY;
}

static enum driver_thread find_driver_thread(pid_t pid, pid_t *id)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    enum driver_thread found = DRIVER_THREAD_NONE;
    for (const char *tid; threads && !found && (tid = g_dir_read_name(threads));) {
        found = read_thread(pid, tid);
        *id = sysfile_number(tid);
    }
    return found;
}

enum driver_thread process_driver_thread(pid_t pid)
{
    pid_t id;
    return find_driver_thread(pid, &id);
}

pid_t process_driver_thread_id(pid_t pid)
{
    pid_t id;
    return find_driver_thread(pid, &id) ? id : 0;
}

GArray *process_other_threads(pid_t pid)
{
    GArray *others = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (const char *tid; threads && (tid = g_dir_read_name(threads));)
        if (sysfile_number(tid) != pid && read_thread(pid, tid) == DRIVER_THREAD_NONE)
            g_array_append_vals(others, &(pid_t){sysfile_number(tid)}, 1);
    return others;
}
