#include "preload/store/reuse.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/store/buffer.h"
#include "preload/store/io.h"

static struct kept_file {
    atomic_bool is_kept;
    struct store_receipt receipt;
    struct stat status; /* when the restore had checked its blocks */
} kept_files[STORED_BUFFERS_MAX];

void reuse_keep(const struct stored_buffer *buffer)
{
    for (struct kept_file *kept = kept_files; kept < kept_files + STORED_BUFFERS_MAX; kept++) {
        if (!kept->is_kept && fstat(buffer->file.fd, &kept->status) == 0) {
            kept->receipt = *buffer->receipt;
            kept->is_kept = true;
            return;
        }
    }
    unlink(buffer->receipt->path);
}

/* With several buffers, the one of the same length is most likely the same GPU's. */
static struct kept_file *take_closest(size_t length)
{
    for (int any_length = 0; any_length <= 1; any_length++)
        for (struct kept_file *kept = kept_files; kept < kept_files + STORED_BUFFERS_MAX; kept++)
            if ((any_length || kept->receipt.header.length == length) &&
                atomic_exchange(&kept->is_kept, false))
                return kept;
    return NULL;
}

/* Blocks that are not written again must still be right, and an image may own a second link. */
static bool is_untouched(const struct store_file *file, const struct stat *before)
{
    struct stat now;
    return fstat(file->fd, &now) == 0 && now.st_nlink == 1 && now.st_dev == before->st_dev &&
           now.st_ino == before->st_ino && now.st_mtim.tv_sec == before->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == before->st_mtim.tv_nsec;
}

/*
 * Where holes cannot be punched, what the server has wiped would stay in the file. The old index
 * goes first.
 */
static bool can_be_wiped(const struct stored_buffer *buffer)
{
    return store_punch(&buffer->file, 0, buffer->layout.data_offset) == 0;
}

bool reuse_take_over(struct stored_buffer *buffer)
{
    const struct kept_file *kept = take_closest(buffer->length);
    if (!kept)
        return false;
    const struct store_header *header = &kept->receipt.header;
    int error = store_file_take_over(&buffer->file, kept->receipt.path);
    if (!error && store_layout_of(header->length).data_offset == buffer->layout.data_offset &&
        is_untouched(&buffer->file, &kept->status) &&
        store_read_head(&buffer->file, header, buffer->open.old_head, &error) == STORE_FINE &&
        can_be_wiped(buffer))
        return true;

    memset(buffer->open.old_head, 0, buffer->layout.data_offset);
    store_file_remove(&buffer->file);
    store_file_close(&buffer->file);
    return false;
}

void reuse_remove_all(void)
{
    for (const struct kept_file *kept; (kept = take_closest(0));)
        unlink(kept->receipt.path);
}

void reuse_forget_parent(void)
{
    for (struct kept_file *kept = kept_files; kept < kept_files + STORED_BUFFERS_MAX; kept++)
        if (kept->is_kept)
            kept->is_kept = false;
}
