/* Whether the store's folder is fit: rights, kind, free space, and huge pages or direct I/O. */
#include <errno.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "cli/doctor/checks.h"
#include "cli/doctor/store_trial.h"
#include "cli/doctor/verdict.h"
#include "cli/process/say.h"
#include "common/host.h"
#include "common/units.h"
#include "control/driver/helper.h"
#include "control/server/setup.h"
#include "control/server/store_listing.h"

static char *folder_in_environment(pid_t pid)
{
    g_auto(GStrv) environment = pid ? process_environment(pid) : g_get_environ();
    const char *value = g_environ_getenv(environment, "CKSCOPE_STORE");
    g_autofree char *name = g_strstrip(g_strdup(value ? value : ""));
    return *name ? g_steal_pointer(&name) : NULL;
}

/* The store that the process's preload uses or, without a preload, that its environment names. */
static char *find_folder(pid_t pid)
{
    g_autoptr(GArray) mappings = pid ? process_mappings(pid) : NULL;
    if (!mappings)
        return folder_in_environment(pid);
    struct setup setup;
    setup_read(pid, mappings, &setup);
    char *folder = setup.has_preload ? g_steal_pointer(&setup.store) : folder_in_environment(pid);
    setup_clear(&setup);
    return folder;
}

static void refuse_folder(const char *name, int cause)
{
    g_autofree char *word = shell_word(name);
    g_autofree char *create = g_strdup_printf("as the server's user: mkdir -p -m 700 %s", word);
    verdict_problem("store",
                    cause == ENOENT ? create : "name a folder that the server's user can write to",
                    "%s: %s; checkpoints would stay in memory", name, g_strerror(cause));
}

static uint64_t bytes_of_process(const struct gpus *gpus, pid_t pid)
{
    uint64_t bytes = 0;
    for (unsigned i = 0; pid && i < gpus->user_count; i++)
        if (gpus->users[i].pid == pid)
            bytes += gpus->users[i].bytes;
    return bytes;
}

static uint64_t bytes_in_use(const struct gpus *gpus)
{
    uint64_t bytes = 0;
    for (unsigned i = 0; i < gpus->count; i++)
        bytes += gpus->list[i].total_bytes - gpus->list[i].free_bytes;
    return bytes;
}

static void check_space(const struct statfs *system, pid_t pid)
{
    g_autoptr(Helper) helper = helper_start(NULL, NULL);
    struct request request = {.kind = REQUEST_GPUS};
    const struct reply *cards = helper ? helper_ask(helper, &request, DRIVER_START_TIMEOUT) : NULL;

    /* NVML does not list a tree's root, nor a process in another pid namespace. */
    uint64_t own = cards ? bytes_of_process(&cards->gpus, pid) : 0;
    uint64_t needed = own || !cards ? own : bytes_in_use(&cards->gpus);
    uint64_t space = (uint64_t)system->f_bavail * system->f_frsize;
    g_autofree char *use = needed ? g_strdup_printf("; %s %s of GPU memory",
                                                    own ? "the process uses" : "the host uses",
                                                    format_bytes(needed).text)
                                  : g_strdup("");
    if (system->f_blocks == 0)
        verdict_ok("store room", "the file system states no limit%s", use);
    else if (space > needed)
        verdict_ok("store room", "%s free%s", format_bytes(space).text, use);
    else
        verdict_warning("store room",
                        system->f_type == TMPFS_MAGIC
                            ? "delete store files that no image needs, or enlarge it (mount -o "
                              "remount,size=; docker --shm-size)"
                            : "delete store files that no image needs, or name a larger disk",
                        "%s free%s; what does not fit stays in memory", format_bytes(space).text,
                        use);
}

static void check_old_files(const char *name, const char *path)
{
    g_autoptr(GPtrArray) files = store_list(name, path);
    store_list_drop_used(files, NULL);
    if (!files->len)
        return;
    g_autofree char *named = store_list_describe(files);
    verdict_warning("store files", KEPT_FILES_REMEDY, "%s", named);
}

static void check_huge_pages_of(int file)
{
    if (largest_huge_page(host_page_size()) != HUGE_PAGE) {
        verdict_ok("store pages", "%s; mount the tmpfs without huge=, whose pages are too large",
                   format_size(host_page_size()).text);
        return;
    }
    switch (store_trial_huge_pages(file)) {
    case HUGE_PAGES_AT_FAULT:
        verdict_ok("store pages", "huge, as the tmpfs gives them");
        break;
    case HUGE_PAGES_BY_COLLAPSE:
        verdict_ok("store pages", "huge, through MADV_COLLAPSE");
        break;
    case HUGE_PAGES_NOT_MAPPED:
        verdict_warning("store pages", "run on Linux 5.14 or newer, outside gVisor",
                        "this kernel has no MADV_POPULATE_WRITE; the store would be streamed, not "
                        "mapped, at the cost of one more copy");
        break;
    case HUGE_PAGES_NONE:
        verdict_warning("store pages",
                        "give the store a tmpfs of its own, mounted with huge=always",
                        "no huge page could be had (%s); in small ones the store is several times "
                        "slower",
                        g_strerror(errno));
        break;
    }
}

static void check_direct_io(int file)
{
    if (store_trial_direct_io(file))
        verdict_ok("direct I/O", "works");
    else
        verdict_warning("direct I/O", "name a folder on a local ext4 or XFS with room, or on tmpfs",
                        "fails (%s); the store would go through the page cache", g_strerror(errno));
}

bool check_store(const char *named, pid_t pid)
{
    g_autofree char *name = named ? g_strdup(named) : find_folder(pid);
    if (!name)
        return false;
    g_autofree char *path = pid && !named ? process_path(pid, name) : g_strdup(name);
    int file = store_trial_create(path, pid);
    if (file < 0) {
        refuse_folder(name, errno);
        return false;
    }

    struct statfs system = {0};
    fstatfs(file, &system);
    bool is_tmpfs = system.f_type == TMPFS_MAGIC;
    verdict_ok("store", "%s, %s", name,
               is_tmpfs ? "on tmpfs: its files count against the memory limit"
                        : "not on tmpfs: streamed, at the disk's rate");
    check_space(&system, pid);
    check_old_files(name, path);
    if (is_tmpfs)
        check_huge_pages_of(file);
    else
        check_direct_io(file);
    close(file);
    return !is_tmpfs;
}
