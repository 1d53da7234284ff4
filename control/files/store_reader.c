#include "control/files/store_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "control/files/content.h"
#include "control/files/parallel.h"

struct reader {
    int fd;
    struct store_header header;
    struct store_layout layout;
    struct store_hash *index;
    const char *_Atomic fault;
};

static const char *read_head(struct reader *reader)
{
    struct statx status;
    if (reader->fd < 0 || !file_status(reader->fd, &status))
        return errno == ENOENT ? "is missing" : "cannot be read";
    file_read_at(reader->fd, &reader->header, sizeof reader->header, 0);
    enum store_verdict verdict = store_header_check(&reader->header, status.stx_size);
    if (verdict != STORE_IS_WHOLE)
        return verdict == STORE_IS_SHORT ? "is cut short" : "has a damaged header";
    reader->layout = store_layout_of(reader->header.length);
    reader->index = g_malloc(reader->layout.index_size);
    if (!file_read_at(reader->fd, reader->index, reader->layout.index_size, STORE_INDEX_OFFSET))
        return "cannot be read";
    return store_index_check(&reader->header, reader->index) == STORE_IS_WHOLE
               ? NULL
               : "has a damaged index";
}

static void verify_segment(size_t segment, void *buffer, void *data)
{
    struct reader *reader = data;
    for (size_t i = 0; i < STORE_BLOCKS_PER_SEGMENT && !reader->fault; i++) {
        size_t block = segment * STORE_BLOCKS_PER_SEGMENT + i;
        if (!hash_is_set(reader->index[block]))
            continue;
        size_t size = at_most(STORE_BLOCK, reader->header.length - block * STORE_BLOCK);
        memset((char *)buffer + size, 0, STORE_BLOCK - size);
        if (!file_read_at(reader->fd, buffer, size,
                          reader->layout.data_offset + block * STORE_BLOCK))
            reader->fault = "cannot be read";
        else if (!store_hash_equal(store_hash_of(buffer, STORE_BLOCK), reader->index[block]))
            reader->fault = "is damaged: a block fails its hash";
    }
}

bool store_verify(const char *path, const char *name, GError **error)
{
    struct reader reader = {.fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    if (!(reader.fault = read_head(&reader)))
        parallel_run(reader.layout.segments, verify_segment, &reader);
    if (reader.fd >= 0)
        close(reader.fd);
    g_free(reader.index);
    return !reader.fault || fail(error, "%s %s; copy the snapshot again", name, reader.fault);
}
