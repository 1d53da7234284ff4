#include "control/snapshot/restore_check.h"

#include <sys/stat.h>

#include "control/job/room.h"
#include "control/server/pids.h"
#include "control/snapshot/tree_files.h"

static bool has_same_driver(struct job *job, const struct manifest *manifest, GError **error)
{
    if (!job_await_driver(job, error))
        return false;
    const char *here = job->driver->driver.version, *there = manifest->driver;
    return !*here || !*there || g_str_equal(here, there) ||
           fail(error,
                "the snapshot was made with driver %s, and this host has %s; restore it on the "
                "same driver, or make a new snapshot",
                there, here);
}

static bool is_whole(const struct manifest *manifest, const char *snapshot, GError **error)
{
    FOR_EACH_FILE (file, manifest->contents) {
        g_autofree char *path = g_build_filename(snapshot, file->path, NULL);
        struct stat status;
        bool exists = stat(path, &status) == 0;
        if (!exists || (uint64_t)status.st_size != file->size)
            return fail(error, "%s %s; copy the snapshot again", path,
                        exists ? "has another size than it was written with" : "is missing");
    }
    return true;
}

bool restore_check_host(struct job *job, const struct manifest *manifest, const char *snapshot,
                        GError **error)
{
    g_autofree char *images = g_build_filename(snapshot, SNAPSHOT_IMAGES, NULL);
    /* The driver comes before the host's files, among which its library would be missed. */
    if (!is_whole(manifest, snapshot, error) || !has_same_driver(job, manifest, error))
        return false;
    if (!job->options.force &&
        (!tree_files_check(manifest, error) || !room_for_image(criu_image_bytes(images), error)))
        return false;
    if (pids_have_zombie(manifest->ids))
        tracer_stage(job->tracer, STAGE_OLD_PIDS);
    return pids_are_free(manifest->ids, error);
}
