#include "control/snapshot/restore_check.h"

#include "control/criu/image_sockets.h"
#include "control/job/room.h"
#include "control/server/cpu.h"
#include "control/server/pids.h"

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

bool part_is_memory(const struct snapshot_part *part)
{
    return g_str_has_prefix(part->path, SNAPSHOT_IMAGES "/pages-");
}

static bool is_needed_first(const struct snapshot_part *part)
{
    return !part_is_memory(part) && !part_is_store_file(part);
}

static bool is_any(const struct snapshot_part *part G_GNUC_UNUSED)
{
    return true;
}

static void check_host(struct job *job, const struct manifest *manifest, const char *images)
{
    GError *error = NULL;
    criu_check_host(job);
    if (!has_same_driver(job, manifest, &error))
        obstacles_take(job->obstacles, "driver", &error);
    if (!job->options.force && !cpu_has_features(manifest->cpu_features, &error))
        obstacles_take(job->obstacles, "cpu", &error);
    if (!job->options.force && !room_for_image(criu_image_bytes(images), &error))
        obstacles_take(job->obstacles, "room", &error);
    if (job->tracer && pids_have_zombie(manifest->ids))
        tracer_stage(job->tracer, STAGE_OLD_PIDS);
    if (!pids_are_free(manifest->ids, &error))
        obstacles_take(job->obstacles, "pid", &error);
    if (job->tracer)
        tracer_stage(job->tracer, STAGE_CHECK);
}

/* The pids come first: a server that has just been killed holds its files until it has ended. */
struct restore_plan restore_check(struct job *job, const struct saved *saved,
                                  const GArray *address_map)
{
    const struct manifest *manifest = saved->manifest;
    g_autofree char *images = g_build_filename(saved->held, SNAPSHOT_IMAGES, NULL);
    bool is_whole =
        saved_check_sizes(saved, job->obstacles) &&
        saved_verify(saved, job->options.only_checks ? is_any : is_needed_first, job->obstacles);
    check_host(job, manifest, images);
    struct restore_plan plan = {
        .image = is_whole ? image_files_read(images) : NULL,
        .files = restore_files_find(job, manifest->holdings),
    };
    if (plan.image) {
        plan.streams = image_files_replace_streams(plan.image);
        image_sockets_place(plan.image, address_map, manifest->addresses, job->obstacles);
    }
    return plan;
}

void restore_plan_clear(struct restore_plan *plan)
{
    g_clear_pointer(&plan->image, image_files_free);
    g_clear_pointer(&plan->files, g_ptr_array_unref);
}
