#include "tests/store/reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/store/block.h"
#include "preload/store/buffer.h"

enum store_problem read_store_file(int fd, char *into, size_t size, struct store_header *header)
{
    *header = (struct store_header){0};
    if (pread(fd, header, sizeof *header, 0) < 0 ||
        store_header_check(header, UINT64_MAX) != STORE_IS_WHOLE)
        return STORE_DAMAGED_INDEX;

    struct backing_context context = {.vector = vector_copy_best(), .node = -1};
    struct stored_buffer buffer = {
        .length = header->length, .layout = store_layout_of(header->length), .context = &context};
    if (stored_reserve(&buffer, &(struct mapping){0}) != 0) {
        stored_forget(&buffer);
        return STORE_NO_MEMORY;
    }
    buffer.receipt->header = *header;
    snprintf(buffer.receipt->path, sizeof buffer.receipt->path, "/proc/self/fd/%d", fd);

    enum store_problem problem = stored_open(&buffer);
    if (!problem)
        problem = stored_read(&buffer, into, 0, at_most(size, buffer.length));
    stored_close(&buffer);
    stored_forget(&buffer);
    munmap(buffer.start, buffer.length);
    return problem;
}

enum {
    MEND_HEAD = 1,
    MEND_FIRST_HASH = 2,
};

#define INPUT_HASHES 4
#define LARGEST_MENDED (64 * MIB)

struct input {
    uint8_t flags;
    uint16_t file_pages;
    struct store_header header;
    struct store_hash index[INPUT_HASHES];
    char block[STORE_BLOCK];
} __attribute__((packed));

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static struct store_hash index[LARGEST_MENDED / STORE_BLOCK];
    static struct input input;
    static char found[INPUT_HASHES * STORE_BLOCK];
    input = (struct input){0};
    memcpy(&input, bytes, at_most(size, sizeof input));
    memcpy(index, (char *)&input + offsetof(struct input, index), sizeof input.index);

    struct store_header header = input.header;
    if (input.flags & MEND_FIRST_HASH)
        index[0] = block_hash(input.block);
    if (input.flags & MEND_HEAD && header.length <= LARGEST_MENDED)
        store_header_seal(&header, index);
    else if (input.flags & MEND_HEAD)
        header.header_hash = store_hash_of(&header, offsetof(struct store_header, header_hash));

    int fd = memfd_create("store", 0);
    if (pwrite(fd, &header, sizeof header, 0) < 0 ||
        pwrite(fd, index, sizeof input.index, STORE_INDEX_OFFSET) < 0 ||
        pwrite(fd, input.block, STORE_BLOCK, STORE_SEGMENT) < 0 ||
        ftruncate(fd, input.file_pages * SMALL_PAGE) != 0)
        abort();
    static const char zeros[STORE_BLOCK];
    if (read_store_file(fd, found, sizeof found, &header) == STORE_FINE &&
        memcmp(found, block_is_zero(index[0]) ? zeros : input.block,
               at_most(header.length, STORE_BLOCK)) != 0)
        abort();
    close(fd);
    return 0;
}
