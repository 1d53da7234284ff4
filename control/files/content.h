/*
 * Telling files by their content. A file's hash is XXH3-128 of the list of the XXH3-128 hashes of
 * its pieces of 512 KiB, so that all cores can work on one file. It finds accidents, not forgeries.
 *
 * A stamp stands for a file's inode number, size and times of change. While the stamp is the same,
 * so is the content, and the file need not be read.
 */
#pragma once

#include <sys/stat.h>

#include "common/error.h"
#include "common/store/hash.h"

struct content {
    int fd; /* may be O_PATH */
    struct store_hash hash;
    struct store_hash stamp; /* zeros where a change could go unseen */
    int error;               /* errno, if it could not be read */
};

static inline bool hash_is_set(struct store_hash hash)
{
    return hash.low || hash.high;
}

/* `contents` are struct content *. Reads every byte, and sets each one's hash or error. */
void contents_hash(const GPtrArray *contents);

/*
 * As contents_hash(), but does not read a file whose stamp is the one given in its struct, or that
 * this user has hashed before. Sets the stamps too. With `remembers`, new hashes are kept for later
 * commands.
 */
void contents_identify(const GPtrArray *contents, bool remembers);

/* The file's stamp, or zeros where a change could go unseen. Any thread may call this. */
struct store_hash file_stamp(int fd);

/* A hash that identifies the inode, and stays the same whatever is written to the file. */
struct store_hash inode_identity(const struct statx *status);

/* statx() of an fd. On failure errno is set. */
bool file_status(int fd, struct statx *status);

/* Opens anew what `fd` leads to, as is needed to read through an O_PATH one. */
int file_reopen(int fd, int flags);

/* As pread, but it fails with EIO where the file ends sooner. */
bool file_read_at(int fd, void *buffer, size_t size, uint64_t offset);

/* As pwrite, but it writes all or fails. */
bool file_write_at(int fd, const void *bytes, size_t size, uint64_t offset);

/* Has a file or a folder reach its disk, and gives its status. */
bool path_sync(const char *path, struct stat *status, GError **error);
