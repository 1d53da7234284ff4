/* A start from a snapshot: one on the shelf, or else one in the registry. */
#include <time.h>
#include <unistd.h>

#include "common/clock.h"
#include "control/registry/registry_jobs.h"
#include "control/run/isolation.h"
#include "control/run/start.h"
#include "control/snapshot/manifest.h"

#define PULL_POLL_US 20000

static void check_inputs(GPtrArray *obstacles)
{
    g_autofree char *inputs = g_build_filename(this_start.entry, ENTRY_INPUTS, NULL);
    inputs_check(inputs, obstacles);
}

static bool has_obstacle(const GPtrArray *obstacles, const char *const *ids)
{
    FOR_EACH (struct obstacle, obstacle, obstacles)
        if (g_strv_contains(ids, obstacle->id))
            return true;
    return false;
}

/* What the checks refuse is the host's trouble, unless they say otherwise. All else is a fault. */
static enum start_cause judge(const struct job *job)
{
    const char *stage = job->trace ? job_trace_current_stage(job->trace) : "";
    if (has_obstacle(job->obstacles, (const char *[]){"damage", NULL}))
        return START_CAUSE_FAULTY;
    if (has_obstacle(job->obstacles, (const char *[]){"changed", "missing", "driver", "cpu", NULL}))
        return START_CAUSE_CHANGED;
    return job->obstacles->len || g_str_equal(stage, STAGE_CHECK) ||
                   g_str_equal(stage, STAGE_DRIVER_START)
               ? START_CAUSE_REFUSED
               : START_CAUSE_FAULTY;
}

/* New weights are no failure, and must not raise an alert. */
static bool is_misfit(const struct job *job)
{
    return judge(job) == START_CAUSE_CHANGED;
}

static void announce_pulled(struct job *job)
{
    this_start.state->server = job->server->root.pid;
    start_blame(START_CAUSE_NONE, NULL);
    this_start.outcome.ordinary_ns = shelf_ordinary_ns(this_start.entry);
    start_announce(job, START_RESTORED);
}

static void announce_restored(struct job *job)
{
    g_strlcpy(this_start.state->entry, this_start.entry, sizeof this_start.state->entry);
    announce_pulled(job);
    shelf_mark_used(this_start.entry);
}

static void keep_and_announce(struct job *job)
{
    g_autoptr(GError) error = NULL;
    if (!draft_keep(&this_start.draft, &error)) {
        start_say("the snapshot is not kept: %s", error->message);
        draft_drop(&this_start.draft, NULL);
    }
    g_strlcpy(this_start.state->entry, this_start.draft.path, sizeof this_start.state->entry);
    this_start.state->server = job->server->root.pid;
    start_announce(job, START_FIRST);
}

bool start_from_entry(const char *entry)
{
    bool is_trial = shelf_is_unfinished(entry);
    g_autofree char *snapshot = g_build_filename(this_start.entry = entry, ENTRY_SNAPSHOT, NULL);
    struct job job = start_new_job();
    job.options.snapshot = snapshot;
    job.options.check_more = is_trial ? NULL : check_inputs;
    job.options.is_misfit = is_trial ? NULL : is_misfit;
    job.options.on_success = is_trial ? keep_and_announce : announce_restored;
    replica_write(this_start.run, true);
    g_autoptr(GError) failure = NULL;
    g_autoptr(RestoredTree) tree = job_restore(&job, &own_placement, &failure);
    if (!tree)
        start_blame(judge(&job), start_describe_failure(&job, failure, entry));
    job_clear(&job);
    if (!tree)
        isolation_reset();
    return tree;
}

static bool still_fits(const char *entry)
{
    g_autoptr(GPtrArray) changes = obstacles_new();
    this_start.entry = entry;
    check_inputs(changes);
    return !changes->len;
}

/* The last used is checked beside CRIU's work. The others are unlikely to fit, and so beforehand.
 */
static bool restore_any(void)
{
    g_auto(GStrv) entries = shelf_find(this_start.run->options.snapshots, &this_start.recipe);
    for (char **entry = entries; *entry && this_start.outcome.cause != START_CAUSE_REFUSED;
         entry++) {
        int hold = entry == entries || still_fits(*entry) ? shelf_hold(*entry) : -1;
        if (hold < 0)
            continue;
        if (start_from_entry(*entry))
            return true;
        close(hold);
        if (this_start.outcome.cause == START_CAUSE_FAULTY)
            shelf_set_aside(*entry, this_start.why);
        if (this_start.outcome.cause != START_CAUSE_CHANGED)
            start_blame(this_start.outcome.cause,
                        g_strconcat("the restore failed: ", this_start.why, NULL));
    }
    if (!this_start.why)
        start_blame(START_CAUSE_NO_SNAPSHOT,
                    shelf_explain(this_start.run->options.snapshots, &this_start.recipe));
    return false;
}

/* A registry could give any snapshot of the same key under the recipe's tag. */
static void check_pulled(GPtrArray *obstacles)
{
    if (shelf_is_for(this_start.entry, &this_start.recipe))
        check_inputs(obstacles);
    else
        obstacles_add(obstacles, "changed", "it is of another command or host");
}

static void keep_pulled(struct pulling *pulling, const char *address)
{
    g_autoptr(GError) error = NULL;
    start_go_on_as_keeper();
    if (pulling_keep(pulling, &error) && draft_unpack(&this_start.draft, &error) &&
        draft_keep(&this_start.draft, &error)) {
        shelf_note_registry(this_start.draft.path, address);
        g_strlcpy(this_start.state->entry, this_start.draft.path, sizeof this_start.state->entry);
    } else {
        start_say("the snapshot is not kept: %s", error->message);
    }
}

static void blame_pull(const struct pulling *pulling, const struct job *job, const GError *failure)
{
    g_autofree char *cause =
        start_describe_failure(job, failure, this_start.run->options.snapshots);
    this_start.distrusts_registry = pulling->fault == TRANSFER_UNTRUSTED;
    if (pulling->fault == TRANSFER_ABSENT)
        start_blame(this_start.outcome.cause, g_strdup_printf("%s, and %s", this_start.why, cause));
    else if (pulling->has_failed)
        start_blame(START_CAUSE_REGISTRY, g_strconcat("the pull failed: ", cause, NULL));
    else
        start_blame(judge(job),
                    g_strconcat("the registry's snapshot did not come back: ", cause, NULL));
}

static bool restore_pulling(void)
{
    const struct run_options *options = &this_start.run->options;
    g_autofree char *tag = start_tag();
    g_autofree char *address = registry_address(options->registry, tag);
    shelf_make_space(options->snapshots);
    g_autofree char *snapshot = g_build_filename(this_start.draft.path, ENTRY_SNAPSHOT, NULL);
    g_autofree char *entry = g_strconcat(snapshot, LANDING_ENDING "/" SNAPSHOT_RUN, NULL);
    g_auto(GStrv) neighbours = shelf_list_snapshots(options->snapshots);
    struct pulling pulling = {
        {options->registry, tag, snapshot, .neighbours = neighbours, .is_optional = true},
        start_spool(),
        .is_temporary = true,
    };
    struct job job = start_new_job();
    job.options.check_more = check_pulled;
    job.options.is_misfit = is_misfit;
    job.options.on_success = announce_pulled;
    this_start.entry = entry;
    g_strlcpy(this_start.state->entry, this_start.draft.path, sizeof this_start.state->entry);
    replica_write(this_start.run, true);
    g_autoptr(GError) failure = NULL;
    g_autoptr(RestoredTree) tree = job_restore_pulling(&job, &pulling, &own_placement, &failure);
    if (tree)
        keep_pulled(&pulling, address);
    else
        blame_pull(&pulling, &job, failure);
    pulling_clear(&pulling, &job);
    job_clear(&job);
    if (!tree)
        isolation_reset();
    return tree;
}

/* Waits while another start pulls into the folder, for as long as that one shows signs of life. */
static bool claim_pull(void)
{
    const struct run_options *options = &this_start.run->options;
    int64_t began = time(NULL), sign_ns = -1, deadline = 0;
    for (int64_t since = INT64_MAX;; since = began) {
        enum start_cause cause;
        g_autoptr(GError) error = NULL;
        if (draft_claim_pull(&this_start.draft, options->snapshots, &this_start.recipe, since,
                             &cause, &error))
            return true;
        if (cause == START_CAUSE_REGISTRY)
            start_blame(cause, g_strdup(error->message));
        if (cause != START_CAUSE_BUSY)
            return false;
        if (sign_ns != shelf_last_use_ns(this_start.draft.path)) {
            sign_ns = shelf_last_use_ns(this_start.draft.path);
            deadline = monotonic_ns() + options->job.ready_timeout_ns;
        } else if (monotonic_ns() > deadline) {
            start_blame(START_CAUSE_REGISTRY, g_strdup("another start's pull has come to a halt"));
            return false;
        }
        g_usleep(PULL_POLL_US);
    }
}

static bool has_new_entry(char **known)
{
    g_auto(GStrv) entries = shelf_find(this_start.run->options.snapshots, &this_start.recipe);
    return *entries && !g_strv_contains((const char **)known, *entries);
}

/* `known` are the entries that have been tried. */
static bool restore_from_registry(char **known)
{
    if (!claim_pull())
        return false;
    bool was_pulled = has_new_entry(known), is_restored = !was_pulled && restore_pulling();
    if (shelf_is_unfinished(this_start.draft.path)) {
        bool has_failed = this_start.outcome.cause == START_CAUSE_REGISTRY;
        draft_drop(&this_start.draft, has_failed ? this_start.why : NULL);
        *this_start.state->entry = '\0';
    }
    return was_pulled ? restore_any() : is_restored;
}

bool start_from_snapshot(void)
{
    g_auto(GStrv) known = shelf_find(this_start.run->options.snapshots, &this_start.recipe);
    return restore_any() ||
           (this_start.run->options.registry && this_start.outcome.cause != START_CAUSE_REFUSED &&
            restore_from_registry(known));
}
