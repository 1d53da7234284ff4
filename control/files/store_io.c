#include "control/files/store_io.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "control/files/content.h"
#include "control/files/huge_pages.h"
#include "control/files/parallel.h"
#include "control/files/room.h"

static size_t count_blocks(uint64_t length)
{
    return round_up(length, STORE_BLOCK) / STORE_BLOCK;
}

static size_t count_alike(const struct store_hash *index, size_t first, size_t end)
{
    size_t next = first;
    while (next < end && hash_is_set(index[next]) == hash_is_set(index[first]))
        next++;
    return next - first;
}

const char *store_reader_open(struct store_reader *reader, const char *path,
                              struct store_hash expected)
{
    struct statx status;
    *reader = (struct store_reader){.fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    if (reader->fd < 0 || !file_status(reader->fd, &status))
        return errno == ENOENT ? "is missing" : "cannot be read";
    file_read_at(reader->fd, &reader->header, sizeof reader->header, 0);
    enum store_verdict verdict = store_header_check(&reader->header, status.stx_size);
    if (verdict != STORE_IS_WHOLE)
        return verdict == STORE_IS_SHORT ? "is cut short" : "has a damaged header";
    if (hash_is_set(expected) && !store_hash_equal(expected, reader->header.header_hash))
        return "is of another snapshot";
    reader->layout = store_layout_of(reader->header.length);
    reader->index = g_malloc(reader->layout.index_size);
    if (!file_read_at(reader->fd, reader->index, reader->layout.index_size, STORE_INDEX_OFFSET))
        return "cannot be read";
    return store_index_check(&reader->header, reader->index) == STORE_IS_WHOLE
               ? NULL
               : "has a damaged index";
}

const char *store_reader_read(const struct store_reader *reader, size_t first, size_t count,
                              void *buffer)
{
    size_t size = at_most(count * STORE_BLOCK, reader->header.length - first * STORE_BLOCK);
    memset((char *)buffer + size, 0, count * STORE_BLOCK - size);
    if (!file_read_at(reader->fd, buffer, size, reader->layout.data_offset + first * STORE_BLOCK))
        return "cannot be read";
    for (size_t i = 0; i < count; i++)
        if (!store_hash_equal(store_hash_of((char *)buffer + i * STORE_BLOCK, STORE_BLOCK),
                              reader->index[first + i]))
            return "is damaged: a block fails its hash";
    return NULL;
}

size_t store_reader_count_alike(const struct store_reader *reader, size_t first, size_t most)
{
    size_t end = at_most(first + most, count_blocks(reader->header.length));
    return count_alike(reader->index, first, end);
}

void store_reader_close(struct store_reader *reader)
{
    if (reader->fd >= 0)
        close(reader->fd);
    g_free(reader->index);
}

struct verifying {
    struct store_reader reader;
    const char *_Atomic fault;
};

static void verify_segment(size_t segment, void *buffer, void *data)
{
    struct verifying *verifying = data;
    const struct store_reader *reader = &verifying->reader;
    size_t first = segment * STORE_BLOCKS_PER_SEGMENT;
    size_t end = at_most(first + STORE_BLOCKS_PER_SEGMENT, count_blocks(reader->header.length));
    for (size_t block = first; block < end && verifying->fault == NULL; block++) {
        const char *fault =
            hash_is_set(reader->index[block]) ? store_reader_read(reader, block, 1, buffer) : NULL;
        if (fault)
            verifying->fault = fault;
    }
}

bool store_verify(const char *path, const char *name, struct store_hash expected, GError **error)
{
    struct verifying verifying = {0};
    const char *fault = store_reader_open(&verifying.reader, path, expected);
    if (!fault) {
        parallel_run(verifying.reader.layout.segments, verify_segment, &verifying);
        fault = verifying.fault;
    }
    store_reader_close(&verifying.reader);
    return !fault || fail(error, STORE_FAULT, name, fault);
}

struct store_hash store_header_hash(const char *path)
{
    struct store_header header = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        file_read_at(fd, &header, sizeof header, 0);
        close(fd);
    }
    return header.header_hash;
}

/* Hashes the blocks in `buffer`, and writes those that are not zeros. */
static bool write_blocks(int fd, const char *buffer, size_t count, struct store_hash *hashes,
                         uint64_t offset)
{
    size_t unwritten = 0;
    for (size_t i = 0; i <= count; i++) {
        const char *block = buffer + i * STORE_BLOCK;
        if (i < count && (*block || memcmp(block, block + 1, STORE_BLOCK - 1) != 0)) {
            hashes[i] = store_hash_of(block, STORE_BLOCK);
            continue;
        }
        if (!file_write_at(fd, buffer + unwritten * STORE_BLOCK, (i - unwritten) * STORE_BLOCK,
                           offset + unwritten * STORE_BLOCK))
            return false;
        unwritten = i + 1;
    }
    return true;
}

/* One call for the whole file, since each MADV_COLLAPSE may wait for every CPU. */
static void ask_for_huge_pages(int fd, uint64_t offset, size_t size)
{
    char *mapped = segments_map(fd, offset, size);
    if (!mapped)
        return;
    segments_make_huge(fd, offset, mapped, size);
    munmap(mapped, size);
}

/* A huge page also covers blocks of zeros, which must take no room. */
static void free_zeros(int fd, uint64_t offset, const struct store_hash *index, size_t blocks)
{
    for (size_t first = 0, count; first < blocks; first += count) {
        count = count_alike(index, first, blocks);
        if (!hash_is_set(index[first]))
            fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                      (off_t)(offset + first * STORE_BLOCK), (off_t)(count * STORE_BLOCK));
    }
}

static bool fill_file(int fd, uint64_t length, bool is_in_memory, store_source *source, void *data,
                      void *buffer)
{
    struct store_layout layout = store_layout_of(length);
    g_autoptr(GArray) hashes = g_array_new(FALSE, TRUE, sizeof(struct store_hash));
    struct store_hash *index =
        (void *)g_array_set_size(hashes, layout.index_size / sizeof *index)->data;
    struct store_header header = {.length = length};
    if (getrandom(&header.id, sizeof header.id, 0) < 0 || ftruncate(fd, layout.file_size) != 0)
        return false;
    uint64_t huge_size = is_in_memory ? length / STORE_SEGMENT * STORE_SEGMENT : 0;
    if (huge_size)
        ask_for_huge_pages(fd, layout.data_offset, huge_size);
    for (uint64_t at = 0; at < length; at += PARALLEL_BUFFER_SIZE) {
        size_t size = at_most(PARALLEL_BUFFER_SIZE, length - at);
        memset((char *)buffer + size, 0, round_up(size, STORE_BLOCK) - size);
        if (!source(buffer, size, at, data) ||
            !write_blocks(fd, buffer, count_blocks(size), index + at / STORE_BLOCK,
                          layout.data_offset + at))
            return false;
    }
    free_zeros(fd, layout.data_offset, index, huge_size / STORE_BLOCK);
    store_header_seal(&header, index);
    return file_write_at(fd, index, layout.index_size, STORE_INDEX_OFFSET) &&
           file_write_at(fd, &header, sizeof header, 0) && fsync(fd) == 0;
}

bool store_write_file(const char *path, uint64_t length, store_source *source, void *data,
                      void *buffer)
{
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return false;
    bool is_filled = fill_file(fd, length, folder_is_in_memory(path), source, data, buffer);
    int cause = errno;
    close(fd);
    errno = cause;
    return is_filled;
}
