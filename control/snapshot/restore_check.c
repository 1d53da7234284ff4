#include "control/snapshot/restore_check.h"

#include "control/criu/image_sockets.h"
#include "control/job/ready.h"
#include "control/job/space.h"
#include "control/server/cpu.h"
#include "control/server/pids.h"
#include "control/snapshot/host_memory.h"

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

static bool is_needed_first(const struct snapshot_part *part)
{
    return !part_has_pages(part) && !part_is_store_file(part);
}

static bool is_any(const struct snapshot_part *part G_GNUC_UNUSED)
{
    return true;
}

static void check_host(struct job *job, const struct manifest *manifest, uint64_t bytes)
{
    GError *error = NULL;
    criu_check_host(job);
    if (!has_same_driver(job, manifest, &error))
        obstacles_take(job->obstacles, "driver", &error);
    if (!job->options.force && !cpu_has_features(manifest->cpu_features, &error))
        obstacles_take(job->obstacles, "cpu", &error);
    if (!job->options.force && !space_for_image(manifest->server, bytes, &error))
        obstacles_take(job->obstacles, "room", &error);
    if (job->trace && pids_have_zombie(manifest->ids))
        job_trace_stage(job->trace, STAGE_OLD_PIDS);
    if (!pids_are_free(manifest->ids, &error))
        obstacles_take(job->obstacles, "pid", &error);
    if (job->trace)
        job_trace_stage(job->trace, STAGE_CHECK);
}

static const struct rights *rights_of(const struct manifest *manifest, const struct rank *rank)
{
    FOR_EACH (struct rights, user, manifest->holdings->users)
        if (user->uid == rank->user)
            return user;
    return NULL;
}

static void check_way_in(struct job *job, const struct saved *saved)
{
    bool has_store_files = false;
    FOR_EACH (struct snapshot_part, part, saved->manifest->contents)
        has_store_files |= part_has_gpu_memory(part);
    g_autofree char *parent = g_path_get_dirname(saved->path);
    FOR_EACH_RANK (rank, saved->manifest->server) {
        const struct rights *user = rights_of(saved->manifest, rank);
        if (has_store_files && user && rights_forbid_entry(user, parent)) {
            obstacles_add(job->obstacles, "folder", CLOSED_TO_SERVER, user->uid, parent);
            return;
        }
    }
}

/* A store file is checked by whoever reads it, block by block. */
static void *check_slowly(void *data)
{
    const struct restore_plan *plan = data;
    GPtrArray *obstacles = obstacles_new();
    if (!plan->job->options.only_checks)
        saved_verify(plan->saved, part_has_pages, obstacles);
    restore_files_verify(plan->files, &plan->job->options, obstacles);
    if (plan->job->options.check_more)
        plan->job->options.check_more(obstacles);
    ready_prepare(&plan->job->options);
    return obstacles;
}

/* The pids come first: a server that has just been killed holds its files until it has ended. */
void restore_check(struct job *job, const struct saved *saved, const GArray *address_map,
                   struct restore_plan *plan)
{
    const struct manifest *manifest = saved->manifest;
    g_autofree char *images = g_build_filename(saved->held, SNAPSHOT_IMAGES, NULL);
    bool is_whole =
        saved_check_sizes(saved, job->obstacles) &&
        saved_verify(saved, job->options.only_checks ? is_any : is_needed_first, job->obstacles);
    *plan = (struct restore_plan){
        .job = job,
        .saved = saved,
        .image = is_whole ? image_files_read(images) : NULL,
        .image_bytes = criu_image_bytes(images),
        .memory_bytes = is_whole ? host_memory_bytes(saved) : 0,
    };
    check_host(job, manifest, plan->image_bytes + plan->memory_bytes);
    check_way_in(job, saved);
    plan->files = restore_files_find(job, manifest->holdings);
    plan->slow_checks = g_thread_new("checks", check_slowly, plan);
    if (plan->image) {
        plan->streams = image_files_replace_streams(plan->image);
        image_sockets_place(plan->image, address_map, manifest->addresses, job->obstacles);
    }
}

bool restore_check_finish(struct restore_plan *plan)
{
    if (!plan->slow_checks)
        return true;
    g_autoptr(GPtrArray) found = g_thread_join(g_steal_pointer(&plan->slow_checks));
    bool is_clean = !found->len;
    obstacles_move(plan->job->obstacles, found);
    return is_clean;
}

void restore_plan_clear(struct restore_plan *plan)
{
    restore_check_finish(plan);
    g_clear_pointer(&plan->image, image_files_free);
    g_clear_pointer(&plan->files, g_ptr_array_unref);
}
