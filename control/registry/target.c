/*
 * A restore may begin once all but the GPUs' store files is here. Those are then arriving, as
 * common/store/format.h has it: each is locked from its first segment that is not whole.
 */
#include "control/registry/target.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/host.h"
#include "common/madvise.h"
#include "control/files/huge_pages.h"
#include "control/files/room.h"
#include "control/files/scratch.h"
#include "control/registry/crew.h"
#include "control/snapshot/saved.h"

#define NO_PLACE UINT32_MAX
#define HASHES_PER_WRITE 4096
#define BLOCKS_PER_TASK 256

struct target_file {
    const struct catalog_file *record;
    struct file_data data;
    char *path;
    uint32_t first_place;

    /* Only while it is arriving: */
    int fd;                /* -1 otherwise */
    char *mapping;         /* of its data, on tmpfs; or NULL */
    atomic_bool *is_begun; /* for each segment, as is the next */
    uint8_t *missing;      /* places */
    size_t segments, whole_segments;
    GMutex mutex;
};

struct target {
    const struct catalog *catalog;
    struct target_file *files;
    uint32_t *first_place; /* for each block */
    uint32_t *next_place;  /* for each place: the next with the same block */
    atomic_bool *is_taken; /* for each block: some thread has written it, or is doing so */
    bool is_on_tmpfs, is_resumed;
    uint64_t data_places;
    _Atomic uint64_t missing_places, missing_for_restore;
};

/* Places in a row, in one segment of one file. */
struct run {
    struct target_file *file;
    uint32_t position, count;
    struct blocks blocks;
};

/* What a pull of another digest has left goes. */
static bool claim_folder(struct target *target, const char *folder, const char *digest,
                         GError **error)
{
    g_autofree char *marker = g_build_filename(folder, SNAPSHOT_UNFINISHED, NULL);
    g_autofree char *earlier = NULL;
    target->is_resumed =
        g_file_get_contents(marker, &earlier, NULL, NULL) && g_str_equal(earlier, digest);
    g_autoptr(GDir) entries = target->is_resumed ? NULL : g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (!g_str_equal(path, marker))
            scratch_remove(path);
    }
    return g_file_set_contents_full(marker, digest, -1, G_FILE_SET_CONTENTS_NONE, 0600, error);
}

static void chain_places(struct target *target)
{
    const struct catalog *catalog = target->catalog;
    target->first_place = g_new(uint32_t, catalog->blocks->len);
    target->next_place = g_new0(uint32_t, catalog->places->len);
    target->is_taken = g_new0(atomic_bool, catalog->blocks->len);
    for (guint block = 0; block < catalog->blocks->len; block++)
        target->first_place[block] = NO_PLACE;
    for (guint place = catalog->places->len; place-- > 0;) {
        if (!PLACE_AT(catalog, place))
            continue;
        uint32_t *first = &target->first_place[PLACE_AT(catalog, place) - 1];
        target->next_place[place] = *first;
        *first = place;
        target->data_places++;
    }
    target->missing_places = target->data_places;
    target->missing_for_restore = target->data_places;
}

static bool has_gpu_memory(const struct target_file *file)
{
    return file->record->kind == FILE_STORE &&
           part_has_gpu_memory(&(struct snapshot_part){.path = (char *)file->record->path});
}

/* On tmpfs, each segment of a GPU's that has any data takes a huge page. */
static uint64_t bytes_needed(const struct target *target, const struct target_file *file)
{
    uint32_t unit = target->is_on_tmpfs && has_gpu_memory(file) ? STORE_BLOCKS_PER_SEGMENT : 1;
    uint64_t blocks = 0;
    for (uint32_t i = 0; i < file->data.places; i++) {
        if (PLACE_AT(target->catalog, file->first_place + i)) {
            blocks += unit;
            i |= unit - 1;
        }
    }
    struct stat status;
    uint64_t held =
        target->is_resumed && lstat(file->path, &status) == 0 ? status.st_blocks * S_BLKSIZE : 0;
    return blocks * STORE_BLOCK - at_most(held, blocks * STORE_BLOCK);
}

/* What fills a tmpfs takes memory, and a cgroup that has too little kills. */
static bool has_space(struct target *target, const char *folder, GError **error)
{
    uint64_t free_bytes = folder_free_bytes(folder);
    uint64_t needed = 0;
    if ((target->is_on_tmpfs = folder_is_in_memory(folder)))
        free_bytes =
            at_most(free_bytes, at_most(host_memory_available(), process_memory_below_limit(0)));
    for (guint i = 0; i < target->catalog->files->len; i++)
        needed += bytes_needed(target, &target->files[i]);
    return needed <= free_bytes ||
           fail(error,
                "the snapshot needs %s, and the file system of %s has room for %s; make room, or "
                "pull it to another",
                format_bytes(needed).text, folder, format_bytes(free_bytes).text);
}

static bool write_head(const struct target *target, const struct target_file *file, int fd)
{
    for (uint32_t first = 0; first < file->data.places; first += HASHES_PER_WRITE) {
        struct store_hash hashes[HASHES_PER_WRITE] = {0};
        size_t end = 0;
        for (uint32_t i = 0; i < MIN(HASHES_PER_WRITE, file->data.places - first); i++) {
            uint32_t place = PLACE_AT(target->catalog, file->first_place + first + i);
            if (place) {
                hashes[i] = BLOCK_AT(target->catalog, place - 1)->hash;
                end = i + 1;
            }
        }
        if (!file_write_at(fd, hashes, end * sizeof *hashes,
                           STORE_INDEX_OFFSET + first * sizeof *hashes))
            return false;
    }
    return file_write_at(fd, &file->record->header, sizeof file->record->header, 0);
}

/* With the file's mutex. A whole file is closed, so that a restore can take its lease. */
static void release_whole_segments(struct target_file *file)
{
    size_t before = file->whole_segments;
    while (file->whole_segments < file->segments && !file->missing[file->whole_segments])
        file->whole_segments++;
    if (file->whole_segments == before)
        return;
    off_t end = (off_t)(file->data.offset + file->whole_segments * STORE_SEGMENT);
    fcntl(file->fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK, .l_len = end});
    if (file->whole_segments < file->segments)
        return;
    if (file->mapping)
        munmap(file->mapping, file->segments * STORE_SEGMENT);
    close(file->fd);
}

/* Where the file system has no locks, a restore waits for this file as for any other. */
static bool let_arrive(struct target *target, struct target_file *file, int fd)
{
    struct flock data = {.l_type = F_WRLCK,
                         .l_start = (off_t)file->data.offset,
                         .l_len = (off_t)round_up(file->data.length, STORE_SEGMENT)};
    if (!has_gpu_memory(file) || fcntl(fd, F_OFD_SETLK, &data) != 0)
        return false;
    file->fd = fd;
    file->segments = data.l_len / STORE_SEGMENT;
    file->is_begun = g_new0(atomic_bool, file->segments);
    file->missing = g_new0(uint8_t, file->segments);
    /* Writes to one file of a tmpfs take turns, and faults in a mapping do not. */
    file->mapping = target->is_on_tmpfs ? segments_map(fd, data.l_start, data.l_len) : NULL;
    for (uint32_t i = 0; i < file->data.places; i++) {
        bool has_data = PLACE_AT(target->catalog, file->first_place + i);
        file->missing[i / STORE_BLOCKS_PER_SEGMENT] += has_data;
        target->missing_for_restore -= has_data;
    }
    release_whole_segments(file);
    return true;
}

/* Whatever the catalog says, no other user may write. */
static bool create(struct target *target, struct target_file *file, GError **error)
{
    const struct catalog_file *record = file->record;
    mode_t mode = (record->mode & 0755) | S_IRUSR | S_IWUSR;
    if (record->kind == FILE_FOLDER)
        return ((mkdir(file->path, 0700) == 0 || errno == EEXIST) &&
                chmod(file->path, mode | S_IXUSR) == 0) ||
               cannot_write(file->path, error);
    int fd = open(file->path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    bool is_made = (fd >= 0 && fchmod(fd, mode) == 0 && ftruncate(fd, (off_t)record->size) == 0 &&
                    (record->kind != FILE_STORE || write_head(target, file, fd))) ||
                   cannot_write(file->path, error);
    if (is_made && !let_arrive(target, file, fd))
        close(fd);
    return is_made;
}

struct target *target_open(const char *folder, const struct catalog *catalog, const char *digest,
                           GError **error)
{
    static struct target target; /* it lasts as long as the process */
    target.catalog = catalog;
    target.files = g_new0(struct target_file, catalog->files->len);
    for (uint32_t i = 0, place = 0; i < catalog->files->len; i++) {
        const struct catalog_file *record = FILE_AT(catalog, i);
        target.files[i] =
            (struct target_file){record, catalog_file_data(record),
                                 g_build_filename(folder, record->path, NULL), place, .fd = -1};
        place += target.files[i].data.places;
    }
    chain_places(&target);
    if (!claim_folder(&target, folder, digest, error) || !has_space(&target, folder, error))
        return NULL;
    for (guint i = 0; i < catalog->files->len; i++)
        if (!create(&target, &target.files[i], error))
            return NULL;
    return &target;
}

uint64_t target_data_bytes(const struct target *target)
{
    return target->data_places * STORE_BLOCK;
}

uint64_t target_missing_bytes(const struct target *target)
{
    return target->missing_places * STORE_BLOCK;
}

uint32_t target_first_need(const struct target *target, uint32_t block)
{
    return target->is_taken[block] ? NO_PLACE : target->first_place[block];
}

static struct run run_at(const struct target *target, uint32_t place, struct blocks blocks)
{
    guint low = 0, high = target->catalog->files->len;
    while (high - low > 1)
        *(target->files[(low + high) / 2].first_place <= place ? &low : &high) = (low + high) / 2;
    return (struct run){&target->files[low], place - target->files[low].first_place, 1, blocks};
}

static size_t size_of(struct run run)
{
    return at_most(run.count * STORE_BLOCK, run.file->data.length - run.position * STORE_BLOCK);
}

/* A huge page fills several times as fast. The pages are got first, as a fault could be SIGBUS. */
static bool write_mapped(struct run run)
{
    struct target_file *file = run.file;
    size_t segment = run.position / STORE_BLOCKS_PER_SEGMENT;
    char *place = file->mapping + run.position * STORE_BLOCK;
    if (!atomic_exchange(&file->is_begun[segment], true))
        segments_make_huge(file->fd, file->data.offset + segment * STORE_SEGMENT,
                           file->mapping + segment * STORE_SEGMENT, STORE_SEGMENT);
    if (madvise(place, run.count * STORE_BLOCK, MADV_POPULATE_WRITE) != 0)
        return false;
    blocks_copy(place, run.blocks, size_of(run));
    return true;
}

static bool write_run(struct run run, GError **error)
{
    const struct target_file *file = run.file;
    if (file->mapping && write_mapped(run))
        return true;
    g_autofree char *in_order = run.blocks.to_odd_bytes ? g_malloc(size_of(run)) : NULL;
    if (in_order)
        blocks_copy(in_order, run.blocks, size_of(run));
    const char *bytes = in_order ?: run.blocks.bytes;
    int fd = file->fd >= 0 ? file->fd : open(file->path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
    bool is_written = (fd >= 0 && file_write_at(fd, bytes, size_of(run),
                                                file->data.offset + run.position * STORE_BLOCK)) ||
                      cannot_write(file->path, error);
    if (fd >= 0 && file->fd < 0)
        close(fd);
    return is_written;
}

static void count_as_written(struct target *target, struct run run)
{
    struct target_file *file = run.file;
    size_t segment = run.position / STORE_BLOCKS_PER_SEGMENT;
    target->missing_places -= run.count;
    crew_count_done(run.count * STORE_BLOCK);
    if (file->fd < 0) {
        if (atomic_fetch_sub(&target->missing_for_restore, run.count) == run.count)
            crew_tell_usable();
        return;
    }
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&file->mutex);
    if ((file->missing[segment] -= run.count) == 0) {
        if (file->mapping)
            madvise(file->mapping + segment * STORE_SEGMENT, STORE_SEGMENT, MADV_DONTNEED);
        release_whole_segments(file);
    }
}

static bool flush(struct target *target, struct run run, GError **error)
{
    if (!run.count)
        return true;
    crew_enter_disk();
    bool is_written = write_run(run, error);
    crew_leave_disk();
    if (is_written)
        count_as_written(target, run);
    return is_written;
}

static bool continues(struct run run, struct run next)
{
    return next.file == run.file && next.position == run.position + run.count &&
           next.position % STORE_BLOCKS_PER_SEGMENT != 0 &&
           next.blocks.bytes == blocks_from(run.blocks, run.count).bytes;
}

bool target_put(struct target *target, uint32_t first, uint32_t count, struct blocks blocks,
                GError **error)
{
    struct run run = {0};
    for (uint32_t block = first; block < first + count; block++) {
        if (atomic_exchange(&target->is_taken[block], true))
            continue;
        for (uint32_t place = target->first_place[block]; place != NO_PLACE;
             place = target->next_place[place]) {
            struct run next = run_at(target, place, blocks_from(blocks, block - first));
            if (continues(run, next))
                run.count++;
            else if (flush(target, run, error))
                run = next;
            else
                return false;
        }
    }
    return flush(target, run, error);
}

static bool read_run(struct run run, char *into)
{
    int fd = open(run.file->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    memset(into, 0, STORE_BLOCK);
    bool is_read = fd >= 0 && file_read_at(fd, into, size_of(run),
                                           run.file->data.offset + run.position * STORE_BLOCK);
    if (fd >= 0)
        close(fd);
    return is_read;
}

/* A block with several places is written again, as it may not have reached them all. */
static bool resume_blocks(size_t number, void *data, GError **error)
{
    struct target *target = data;
    uint32_t end = MIN((number + 1) * BLOCKS_PER_TASK, target->catalog->blocks->len);
    char bytes[STORE_BLOCK];
    for (uint32_t block = number * BLOCKS_PER_TASK; block < end; block++) {
        uint32_t place = target->first_place[block];
        if (place == NO_PLACE)
            continue;
        struct run run = run_at(target, place, (struct blocks){.bytes = bytes});
        if (!read_run(run, bytes) || !block_is(BLOCK_AT(target->catalog, block), bytes))
            continue;
        if (target->next_place[place] == NO_PLACE) {
            target->is_taken[block] = true;
            count_as_written(target, run);
        } else if (!target_put(target, block, 1, run.blocks, error)) {
            return false;
        }
    }
    return true;
}

void target_resume(struct target *target)
{
    if (target->is_resumed)
        crew_run((target->catalog->blocks->len + BLOCKS_PER_TASK - 1) / BLOCKS_PER_TASK,
                 crew_cores(), resume_blocks, target);
}
