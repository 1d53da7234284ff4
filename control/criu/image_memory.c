#include "control/criu/image_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/host.h"
#include "control/criu/image.h"
#include "control/criu/image_windows.h"
#include "control/files/copy.h"

/* The flags of a run of pages in a pagemap. */
#define MARK_MAY_BE_LAZY (1 << 1)
#define MARK_PRESENT (1 << 2)

/* One pagemap, while its runs are sorted into those that stay and those that go. */
struct split {
    const GArray *windows;
    guint next_window;
    int source, kept;
    uint64_t source_offset;
    struct image *pagemap; /* the new one */
    GArray *runs;
};

static uint64_t count_of(const Image__PageRun *run)
{
    return run->has_count ? run->count : run->short_count;
}

/* Whether the runs ascend, and account for every byte of the pages in the plain way. */
static bool is_understood(const struct image *pagemap, uint64_t size)
{
    uint64_t page = host_page_size(), end = 0;
    for (guint i = 1; i < pagemap->entries->len; i++) {
        const Image__PageRun *run = pagemap->entries->pdata[i];
        if (run->base.n_unknown_fields || run->is_in_parent ||
            (run->marks & ~MARK_MAY_BE_LAZY) != MARK_PRESENT || count_of(run) > size / page ||
            run->address < end || run->address % page ||
            !g_uint64_checked_add(&end, run->address, count_of(run) * page))
            return false;
        size -= count_of(run) * page;
    }
    return size == 0;
}

static bool keep(struct split *split, const Image__PageRun *whole, uint64_t address,
                 uint64_t length)
{
    Image__PageRun *run = g_memdup2(whole, sizeof *run);
    run->address = address;
    run->count = length / host_page_size();
    /* CRIU 4.1 knows the short count alone, and later ones leave it at 0. */
    run->short_count = whole->short_count ? run->count : 0;
    g_ptr_array_add(split->pagemap->entries, run);
    return copy_range(split->source, split->source_offset, split->source_offset + length,
                      split->kept);
}

static void take(struct split *split, const struct window *window, uint64_t address,
                 uint64_t length)
{
    struct page_run run = {window->pid,   window->address + (address - window->start),
                           length,        window->is_shared,
                           split->source, split->source_offset};
    struct page_run *last = split->runs->len
                                ? &g_array_index(split->runs, struct page_run, split->runs->len - 1)
                                : NULL;
    if (last && last->pid == run.pid && last->address + last->length == run.address &&
        last->source == run.source && last->source_offset + last->length == run.source_offset)
        last->length += length;
    else
        g_array_append_val(split->runs, run);
}

/* The first window that ends after `address`, or NULL. */
static const struct window *next_window(struct split *split, uint64_t address)
{
    for (; split->next_window < split->windows->len; split->next_window++) {
        const struct window *window =
            &g_array_index(split->windows, struct window, split->next_window);
        if (window->end > address && (window->start | window->end) % host_page_size() == 0)
            return window;
    }
    return NULL;
}

static bool split_run(struct split *split, const Image__PageRun *run)
{
    uint64_t end = run->address + count_of(run) * host_page_size();
    for (uint64_t at = run->address, length; at < end; at += length) {
        const struct window *window = next_window(split, at);
        bool is_taken = window && window->start <= at;
        length = at_most(!window ? end : is_taken ? window->end : window->start, end) - at;
        if (is_taken)
            take(split, window, at, length);
        else if (!keep(split, run, at, length))
            return false;
        split->source_offset += length;
    }
    return true;
}

static bool take_from(const char *folder, const char *name, const GArray *windows,
                      struct taken_pages *taken, GError **error)
{
    g_autoptr(Image) pagemap =
        image_read(folder, name, &image__pagemap_head__descriptor, &image__page_run__descriptor);
    const Image__PagemapHead *head =
        pagemap && pagemap->entries->len ? pagemap->entries->pdata[0] : NULL;
    if (!head || head->base.n_unknown_fields)
        return true;
    g_autofree char *pages = g_strdup_printf("%s/pages-%u.img", folder, head->pages_id);
    int source = open(pages, O_RDWR | O_CLOEXEC);
    if (source < 0)
        return true;
    g_array_append_val(taken->sources, source);
    if (!is_understood(pagemap, lseek(source, 0, SEEK_END)))
        return true;

    unlink(pages);
    struct split split = {windows, .source = source, .pagemap = pagemap, .runs = taken->runs,
                          .kept = open(pages, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)};
    guint old_count = pagemap->entries->len;
    bool is_split = split.kept >= 0;
    for (guint i = 1; is_split && i < old_count; i++)
        is_split = split_run(&split, pagemap->entries->pdata[i]);
    if (!is_split)
        (void)cannot_write(pages, error);
    close(split.kept);
    g_ptr_array_remove_range(pagemap->entries, 1, old_count - 1);
    return is_split && image_write(pagemap, folder, name, error);
}

bool image_take_pages(const char *folder, struct taken_pages *taken, GError **error)
{
    taken->runs = g_array_new(FALSE, FALSE, sizeof(struct page_run));
    taken->sources = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GHashTable) all = image_windows_read(folder);
    if (!all)
        return true;
    GHashTableIter pagemaps;
    g_hash_table_iter_init(&pagemaps, all);
    for (void *name, *windows; g_hash_table_iter_next(&pagemaps, &name, &windows);)
        if (!take_from(folder, name, windows, taken, error))
            return false;
    return true;
}

void taken_pages_clear(struct taken_pages *taken)
{
    for (guint i = 0; i < taken->sources->len; i++)
        close(g_array_index(taken->sources, int, i));
    g_array_unref(taken->sources);
    g_array_unref(taken->runs);
}
