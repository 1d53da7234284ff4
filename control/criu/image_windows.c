#include "control/criu/image_windows.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "common/for_each.h"
#include "common/host.h"
#include "control/criu/image.h"

/* The flags of a mapping. One with any other flag, such as a stack, is left to CRIU. */
enum {
    MARK_REGULAR = 1 << 0,
    MARK_HEAP = 1 << 5,
    MARK_FILE_SHARED = 1 << 7,
    MARK_ANONYMOUS_SHARED = 1 << 8,
    MARK_ANONYMOUS_PRIVATE = 1 << 9,
    MARK_MEMFD = 1 << 14,
};

struct tree {
    const char *folder;
    struct image *processes, *files, *shared_inodes;
    GHashTable *spaces;  /* struct image * of one Image__AddressSpace, by pid; none for a zombie */
    GHashTable *windows; /* the result */
};

static const Image__AddressSpace *space_of(const struct tree *tree, uint32_t pid)
{
    const struct image *image = g_hash_table_lookup(tree->spaces, GUINT_TO_POINTER(pid));
    return image ? image->entries->pdata[0] : NULL;
}

static bool has_twin(const Image__AddressSpace *space, const Image__Mapping *mapping)
{
    size_t low = 0, high = space ? space->n_mappings : 0;
    while (low < high) {
        const Image__Mapping *middle = space->mappings[(low + high) / 2];
        if (middle->start == mapping->start)
            return middle->end == mapping->end;
        if (middle->start < mapping->start)
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    return false;
}

/* Where a parent and its fork have the same mapping, CRIU lets them share the pages that agree. */
static bool may_be_shared_by_fork(const struct tree *tree, const Image__Process *process,
                                  const Image__Mapping *mapping)
{
    FOR_EACH (Image__Process, other, tree->processes->entries)
        if ((other->pid == process->parent || other->parent == process->pid) &&
            has_twin(space_of(tree, other->pid), mapping))
            return true;
    return false;
}

/* Takes `pagemap` over. */
static void add_window(struct tree *tree, char *pagemap, struct window window)
{
    GArray *windows = g_hash_table_lookup(tree->windows, pagemap);
    if (windows)
        g_free(pagemap);
    else
        g_hash_table_insert(tree->windows, pagemap,
                            windows = g_array_new(FALSE, FALSE, sizeof window));
    g_array_append_val(windows, window);
}

static int compare_numbers(const void *a, const void *b)
{
    return ORDER(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The kernel writes to a thread's rseq area from the moment that CRIU registers it. */
static GArray *read_rseq_pages(const struct tree *tree, const Image__Process *process)
{
    g_autoptr(GArray) pages = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint64_t page_size = host_page_size();
    for (size_t i = 0; i < process->n_threads; i++) {
        g_autofree char *name = g_strdup_printf("core-%u.img", process->threads[i]);
        g_autoptr(Image) image = image_read(tree->folder, name, NULL, &image__core__descriptor);
        if (!image || !image->entries->len)
            return NULL;
        const Image__Thread *thread = ((Image__Core *)image->entries->pdata[0])->thread;
        if (!thread || !thread->rseq)
            continue;
        uint64_t first = thread->rseq->address, last = first + MAX(thread->rseq->size, 1) - 1;
        uint64_t both[] = {first - first % page_size, last - last % page_size};
        g_array_append_vals(pages, both, G_N_ELEMENTS(both));
    }
    g_array_sort(pages, compare_numbers);
    return g_steal_pointer(&pages);
}

static void add_private(struct tree *tree, uint32_t pid, const Image__Mapping *mapping,
                        const GArray *rseq_pages)
{
    uint64_t start = mapping->start;
    for (guint i = 0; i <= rseq_pages->len && start < mapping->end; i++) {
        uint64_t end =
            at_most(i < rseq_pages->len ? g_array_index(rseq_pages, uint64_t, i) : UINT64_MAX,
                    mapping->end);
        if (end > start)
            add_window(tree, g_strdup_printf("pagemap-%u.img", pid),
                       (struct window){start, end, pid, start, false});
        start = MAX(start, end + host_page_size());
    }
}

static bool find_memory_of_memfd(const struct tree *tree, uint64_t id, uint64_t *memory)
{
    if (!tree->files || !tree->shared_inodes)
        return false;
    FOR_EACH (Image__File, file, tree->files->entries) {
        if (file->id != id || !file->shared)
            continue;
        FOR_EACH (Image__SharedInode, inode, tree->shared_inodes->entries) {
            *memory = inode->memory;
            if (inode->id == file->shared->inode)
                return true;
        }
    }
    return false;
}

static void add_mapping(struct tree *tree, const Image__Process *process,
                        const Image__Mapping *mapping, const GArray *rseq_pages)
{
    uint64_t memory = mapping->object, length = mapping->end - mapping->start;
    if (!(mapping->protection & PROT_WRITE) || mapping->start >= mapping->end ||
        mapping->flags & (MAP_GROWSDOWN | MAP_HUGETLB | MAP_LOCKED))
        return;
    if ((mapping->marks & ~MARK_HEAP) == (MARK_REGULAR | MARK_ANONYMOUS_PRIVATE)) {
        if (!may_be_shared_by_fork(tree, process, mapping))
            add_private(tree, process->pid, mapping, rseq_pages);
    } else if (mapping->marks == (MARK_REGULAR | MARK_ANONYMOUS_SHARED) ||
               (mapping->marks == (MARK_REGULAR | MARK_FILE_SHARED | MARK_MEMFD) &&
                find_memory_of_memfd(tree, mapping->object, &memory))) {
        add_window(tree, g_strdup_printf("pagemap-shmem-%" PRIu64 ".img", memory),
                   (struct window){mapping->offset, mapping->offset + length, process->pid,
                                   mapping->start, true});
    }
}

/* Several processes may map the same shared memory, and any one of them will do. */
static void remove_overlap(void *name G_GNUC_UNUSED, void *array, void *unused G_GNUC_UNUSED)
{
    GArray *windows = array;
    g_array_sort(windows, compare_numbers);
    guint kept = 0;
    uint64_t covered = 0;
    for (guint i = 0; i < windows->len; i++) {
        struct window window = g_array_index(windows, struct window, i);
        uint64_t start = MAX(window.start, covered);
        if (window.end <= start)
            continue;
        window.address += start - window.start;
        window.start = start;
        g_array_index(windows, struct window, kept++) = window;
        covered = window.end;
    }
    g_array_set_size(windows, kept);
}

static bool read_spaces(struct tree *tree)
{
    FOR_EACH (Image__Process, process, tree->processes->entries) {
        g_autofree char *name = g_strdup_printf("mm-%u.img", process->pid);
        g_autofree char *path = g_build_filename(tree->folder, name, NULL);
        g_autoptr(Image) image =
            image_read(tree->folder, name, NULL, &image__address_space__descriptor);
        if (image && image->entries->len)
            g_hash_table_insert(tree->spaces, GUINT_TO_POINTER(process->pid),
                                g_steal_pointer(&image));
        else if (g_file_test(path, G_FILE_TEST_EXISTS))
            return false;
    }
    return true;
}

static bool add_windows(struct tree *tree)
{
    FOR_EACH (Image__Process, process, tree->processes->entries) {
        const Image__AddressSpace *space = space_of(tree, process->pid);
        g_autoptr(GArray) rseq_pages = space ? read_rseq_pages(tree, process) : NULL;
        if (space && !rseq_pages)
            return false;
        for (size_t i = 0; space && i < space->n_mappings; i++)
            add_mapping(tree, process, space->mappings[i], rseq_pages);
    }
    g_hash_table_foreach(tree->windows, remove_overlap, NULL);
    return true;
}

GHashTable *image_windows_read(const char *folder)
{
    g_autoptr(Image) processes =
        image_read(folder, "pstree.img", NULL, &image__process__descriptor);
    g_autoptr(Image) files = image_read(folder, "files.img", NULL, &image__file__descriptor);
    g_autoptr(Image) inodes =
        image_read(folder, "memfd.img", NULL, &image__shared_inode__descriptor);
    g_autoptr(GHashTable) spaces =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)image_free);
    g_autoptr(GHashTable) windows =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    struct tree tree = {folder, processes, files, inodes, spaces, windows};
    return processes && read_spaces(&tree) && add_windows(&tree) ? g_steal_pointer(&windows) : NULL;
}
