#include "control/snapshot/saved.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "control/files/store_io.h"

struct saved *saved_open(const char *name, GError **error)
{
    g_autofree char *marker = g_build_filename(name, SNAPSHOT_UNFINISHED, NULL);
    if (access(marker, F_OK) != 0)
        return saved_open_unfinished(name, error);
    (void)fail(error, "'%s' is no snapshot yet, as its pull has not ended", name);
    return NULL;
}

struct saved *saved_open_unfinished(const char *name, GError **error)
{
    struct saved *saved = g_new0(struct saved, 1);
    saved->fd = open(name, O_PATH | O_DIRECTORY | O_CLOEXEC);
    saved->held =
        saved->fd < 0 ? g_strdup(name) : g_strdup_printf("/proc/%d/fd/%d", getpid(), saved->fd);
    saved->path = realpath(name, NULL);
    saved->manifest = manifest_load(saved->held, name, error);
    if (!saved->manifest)
        g_clear_pointer(&saved, saved_free);
    return saved;
}

void saved_free(struct saved *saved)
{
    g_clear_pointer(&saved->manifest, manifest_free);
    if (saved->fd >= 0)
        close(saved->fd);
    g_free(saved->held);
    g_free(saved->path);
    g_free(saved);
}

bool part_has_gpu_memory(const struct snapshot_part *part)
{
    return g_str_has_prefix(part->path, SNAPSHOT_STORE "/");
}

bool part_has_pages(const struct snapshot_part *part)
{
    return g_str_has_prefix(part->path, SNAPSHOT_IMAGES "/pages-");
}

bool part_has_host_memory(const struct snapshot_part *part)
{
    return part_is_store_file(part) && !part_has_gpu_memory(part);
}

bool part_is_store_file(const struct snapshot_part *part)
{
    return g_str_has_suffix(part->path, ".store");
}

static bool is_trusted(const struct saved *saved, const char *relative, GError **error)
{
    struct stat status;
    if (fstatat(saved->fd, relative, &status, 0) != 0 ||
        ((status.st_uid == 0 || status.st_uid == geteuid()) && !(status.st_mode & S_IWOTH) &&
         !(status.st_mode & S_IWGRP && status.st_gid != 0)))
        return true;
    g_autofree char *path = g_canonicalize_filename(relative, saved->path);
    return fail(error,
                "another user can write to %s, and a restore runs what is in it as root; if you "
                "trust it, run 'chown -R root:' and 'chmod -R go-w' on the snapshot, or go on with "
                "--force",
                path);
}

/*
 * A GPU's store file may belong to its rank's user: only that rank reads it, and checks it against
 * its own memory.
 */
bool saved_is_trusted(const struct saved *saved, GError **error)
{
    if (!is_trusted(saved, ".", error) || !is_trusted(saved, MANIFEST_NAME, error))
        return false;
    FOR_EACH (struct snapshot_part, part, saved->manifest->contents) {
        g_autofree char *folder = g_path_get_dirname(part->path);
        if (!is_trusted(saved, folder, error) ||
            !(part_has_gpu_memory(part) || is_trusted(saved, part->path, error)))
            return false;
    }
    return true;
}

bool saved_check_sizes(const struct saved *saved, GPtrArray *obstacles)
{
    guint known = obstacles->len;
    FOR_EACH (struct snapshot_part, part, saved->manifest->contents) {
        struct stat status;
        bool exists = fstatat(saved->fd, part->path, &status, 0) == 0;
        if (!exists || (uint64_t)status.st_size != part->size)
            obstacles_add(obstacles, "damage", "%s/%s %s; copy the snapshot again", saved->path,
                          part->path,
                          exists ? "has another size than it was written with" : "is missing");
    }
    return obstacles->len == known;
}

static void free_content(void *content)
{
    close(((struct content *)content)->fd);
    g_free(content);
}

GPtrArray *parts_hash(const char *folder, const GPtrArray *parts)
{
    GPtrArray *contents = g_ptr_array_new_with_free_func(free_content);
    FOR_EACH (struct snapshot_part, part, parts) {
        g_autofree char *path = g_build_filename(folder, part->path, NULL);
        struct content content = {.fd = open(path, O_PATH | O_CLOEXEC)};
        g_ptr_array_add(contents, g_memdup2(&content, sizeof content));
    }
    contents_hash(contents);
    return contents;
}

bool saved_verify(const struct saved *saved, bool (*wanted)(const struct snapshot_part *part),
                  GPtrArray *obstacles)
{
    guint known = obstacles->len;
    g_autoptr(GPtrArray) hashed = g_ptr_array_new();
    FOR_EACH (struct snapshot_part, part, saved->manifest->contents) {
        if (!wanted(part))
            continue;
        g_autofree char *path = g_build_filename(saved->held, part->path, NULL);
        g_autofree char *name = g_build_filename(saved->path, part->path, NULL);
        GError *fault = NULL;
        if (part_is_store_file(part) && !store_verify(path, name, part->hash, &fault))
            obstacles_take(obstacles, "damage", &fault);
        else if (!part_is_store_file(part) && hash_is_set(part->hash))
            g_ptr_array_add(hashed, part);
    }
    g_autoptr(GPtrArray) contents = parts_hash(saved->held, hashed);
    for (guint i = 0; i < hashed->len; i++) {
        const struct snapshot_part *part = hashed->pdata[i];
        const struct content *content = contents->pdata[i];
        if (content->error || !store_hash_equal(content->hash, part->hash))
            obstacles_add(obstacles, "damage", "%s/%s is damaged: %s; copy the snapshot again",
                          saved->path, part->path,
                          content->error ? g_strerror(content->error) : "it fails its hash");
    }
    return obstacles->len == known;
}
