#include "control/server/store_listing.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/sysfile.h"

#define NAME_PATTERN "^ckscope-[0-9]+-[0-9a-f]{32}\\.store$"
#define MOST_NAMED 3

static void free_file(void *data)
{
    struct listed_file *file = data;
    g_free(file->path);
    g_free(file->our_path);
    g_free(file);
}

static int compare_paths(const void *one, const void *other)
{
    return strcmp((*(struct listed_file *const *)one)->path,
                  (*(struct listed_file *const *)other)->path);
}

GPtrArray *store_list(const char *folder, const char *our_folder)
{
    GPtrArray *files = g_ptr_array_new_with_free_func(free_file);
    g_autoptr(GDir) entries = our_folder ? g_dir_open(our_folder, 0, NULL) : NULL;
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *our_path = g_build_filename(our_folder, name, NULL);
        struct stat status;
        if (!g_regex_match_simple(NAME_PATTERN, name, G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0) ||
            lstat(our_path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_nlink != 1)
            continue;
        struct listed_file file = {
            .path = g_build_filename(folder, name, NULL),
            .our_path = g_steal_pointer(&our_path),
            .writer = (pid_t)sysfile_number(strchr(name, '-') + 1),
            .bytes = status.st_blocks * S_BLKSIZE,
        };
        g_ptr_array_add(files, g_memdup2(&file, sizeof file));
    }
    g_ptr_array_sort(files, compare_paths);
    return files;
}

GPtrArray *store_list_of_rank(const struct rank *rank)
{
    const char *folder = rank->setup.store;
    g_autofree char *our_folder = folder ? process_path(rank->process.pid, folder) : NULL;
    GPtrArray *files = store_list(folder, our_folder);
    for (guint i = files->len; i-- > 0;)
        if (((struct listed_file *)files->pdata[i])->writer != rank->inner_pid)
            g_ptr_array_remove_index(files, i);
    return files;
}

static bool is_known_on_gpu(const struct server *server, pid_t pid)
{
    if (server)
        FOR_EACH_RANK (rank, server)
            if (rank->process.pid == pid)
                return rank->state <= RANK_LOCKED;
    return false;
}

static bool can_read_receipts(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    int memory = open(path, O_RDONLY | O_CLOEXEC);
    return memory >= 0 && close(memory) == 0;
}

static bool reuses_store(pid_t pid)
{
    g_autoptr(GArray) mappings = process_mappings(pid);
    struct setup setup = {0};
    if (mappings)
        setup_read(pid, mappings, &setup);
    bool reuses = setup.reuses_store;
    setup_clear(&setup);
    return reuses;
}

static bool may_use(pid_t pid, const struct listed_file *file, const struct server *server)
{
    if (reuses_store(pid) || (!can_read_receipts(pid) && !is_known_on_gpu(server, pid)))
        return true;
    g_autoptr(GArray) needed = store_files_of(pid);
    for (guint i = 0; i < needed->len; i++)
        if (g_str_equal(basename(g_array_index(needed, struct rank_store_file, i).path),
                        basename(file->path)))
            return true;
    return false;
}

void store_list_drop_used(GPtrArray *files, const struct server *server)
{
    g_autoptr(GArray) processes = files->len ? process_list() : NULL;
    for (guint next = 0; files->len && next < processes->len; next++) {
        pid_t pid = g_array_index(processes, struct process_stat, next).pid;
        pid_t inner_pid = process_inner_pid(pid);
        for (guint i = files->len; i-- > 0;) {
            const struct listed_file *file = files->pdata[i];
            if (file->writer == inner_pid && process_driver_thread(pid) &&
                may_use(pid, file, server))
                g_ptr_array_remove_index(files, i);
        }
    }
}

char *store_list_describe(const GPtrArray *files)
{
    uint64_t bytes = 0;
    FOR_EACH (struct listed_file, file, files)
        bytes += file->bytes;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u old store file%s %s:", files->len,
                    files->len == 1 ? " takes" : "s take", format_bytes(bytes).text);
    for (guint i = 0; i < MIN(files->len, MOST_NAMED); i++)
        g_string_append_printf(text, "%s %s", i ? "," : "",
                               ((struct listed_file *)files->pdata[i])->path);
    if (files->len > MOST_NAMED)
        g_string_append_printf(text, " and %u more", files->len - MOST_NAMED);
    return g_string_free(text, FALSE);
}
