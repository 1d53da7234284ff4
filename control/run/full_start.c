/* A start from the command: an ordinary one, or a first one that leaves a snapshot. */
#include <stdlib.h>
#include <string.h>

#include "common/clock.h"
#include "control/job/ready.h"
#include "control/run/isolation.h"
#include "control/run/launch.h"
#include "control/run/start.h"
#include "control/snapshot/snapshot.h"

/* An ordinary start takes as long as it takes. */
#define FOR_EVER (INT64_MAX / 2)

/* A transition of ours about a server that runs. It does without a trace if it must. */
static void begin(struct job *job, enum transition_command command, pid_t server)
{
    struct process_stat root;
    process_stat(server, &root);
    g_strlcpy(root.name, basename(*this_start.run->options.command), sizeof root.name);
    job_begin_transition(job, (struct job_trace_start){command, &root, .spool = start_spool()},
                         NULL);
}

static void enter(const struct job *job, const char *stage)
{
    if (job->trace)
        job_trace_stage(job->trace, stage);
}

static void end(struct job *job, const GError *failure)
{
    job_end(job, failure ? g_error_copy(failure) : NULL, NULL);
    job_clear(job);
}

static bool await_start(struct job *job, pid_t server, GError **error)
{
    begin(job, TRANSITION_START, server);
    enter(job, STAGE_SERVER_START);
    job->options.ready_timeout_ns = FOR_EVER;
    bool is_ready = ready_poll(job, server, error);
    job->options.ready_timeout_ns = this_start.run->options.job.ready_timeout_ns;
    return is_ready;
}

/* A server that has ended has said why itself. */
static void explain_silence(const GError *failure)
{
    if (process_is_alive(this_start.state->server))
        start_say("%s; it will not be announced", failure->message);
}

void start_await_and_announce(void)
{
    struct job job = start_new_job();
    g_autoptr(GError) failure = NULL;
    if (await_start(&job, this_start.state->server, &failure))
        start_announce(&job, START_ORDINARY);
    else
        explain_silence(failure);
    end(&job, failure);
}

void start_ordinarily(void)
{
    start_say("an ordinary start, since %s", this_start.why);
    g_autoptr(GError) error = NULL;
    replica_write(this_start.run, false);
    if (launch(this_start.run, this_start.recipe.environment, own_placement.streams, &error))
        start_await_and_announce();
    else
        start_say("%s", error->message);
}

static char **concatenate(char **first, char **second)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_strv_builder_addv(all, (const char **)first);
    if (second)
        g_strv_builder_addv(all, (const char **)second);
    return g_strv_builder_end(all);
}

static bool save_inputs(pid_t server, GError **error)
{
    g_autofree char *real_spool = realpath(OWN_SPOOL, NULL);
    g_auto(GStrv) apart =
        concatenate((char *[]){real_spool ?: OWN_SPOOL, this_start.draft.path, NULL},
                    this_start.run->options.job.carried);
    g_auto(GStrv) words =
        concatenate(this_start.run->options.command, this_start.recipe.environment);
    reads_add_named(this_start.reads, this_start.run->options.warm_up);
    reads_add_named(this_start.reads, this_start.run->options.before_snapshot);
    g_autoptr(GArray) inputs = reads_list_inputs(this_start.reads, server, apart, words, error);
    g_clear_pointer(&this_start.reads, reads_end);
    g_autofree char *path = g_build_filename(this_start.draft.path, ENTRY_INPUTS, NULL);
    return inputs && inputs_save(inputs, path, error);
}

/* How far a first start has come, which decides how it falls back. */
enum reach {
    NOT_READY,
    READY,    /* what fails here may not fail again */
    RECORDED, /* from here on, a failure is remembered */
    PREPARED, /* --before-snapshot has been run */
    SAVED,
};

/* Takes the server away from the init, unless that has told it to end. */
static bool withhold_signals(GError **error)
{
    this_start.state->server = 0;
    return !this_start.state->is_told_to_end || fail(error, "it has been told to end");
}

static bool prepare(struct job *job, pid_t server, enum reach *reach, GError **error)
{
    const struct run_options *options = &this_start.run->options;
    int64_t began_ns = monotonic_ns();
    if (!await_start(job, server, error))
        return false;
    this_start.outcome.ordinary_ns = monotonic_ns() - began_ns;
    *reach = READY;
    g_autoptr(GError) unwarmed = NULL;
    hook_run(job, WARM_UP(options->warm_up), server, &unwarmed);
    enter(job, STAGE_HOST_FILES);
    if (!process_is_alive(server))
        return fail(error, "it has ended");
    if (!save_inputs(server, error) || !withhold_signals(error) ||
        !draft_begin(&this_start.draft, (int64_t)this_start.outcome.ordinary_ns, error))
        return false;
    *reach = RECORDED;
    if (unwarmed) {
        enter(job, STAGE_WARM_UP); /* which is what failed */
        return fail(error, "%s", unwarmed->message);
    }
    shelf_make_space(options->snapshots);
    *reach = PREPARED;
    return hook_run(job, BEFORE_SNAPSHOT(options->before_snapshot), server, error);
}

static bool take_snapshot(pid_t server)
{
    g_autofree char *visitor = visitors_find(this_start.visitors, server);
    g_autofree char *snapshot = g_build_filename(this_start.draft.path, ENTRY_SNAPSHOT, NULL);
    g_auto(GStrv) carried = isolation_list_own(this_start.run->options.job.carried);
    g_autoptr(GError) failure = NULL;
    struct job job = start_new_job();
    job.options.pid = server;
    job.options.snapshot = snapshot;
    job.options.carried = carried;
    job.options.after_restore = NULL;
    if (!job_snapshot(&job, &failure))
        start_blame(START_CAUSE_SNAPSHOT_FAILED,
                    start_describe_failure(&job, failure, this_start.draft.path));
    else if (visitor)
        start_say(
            "%s connected to the server before its snapshot, which may now hold that request; have "
            "traffic wait for --ready-file or systemd's notice",
            visitor);
    job_clear(&job);
    return !failure;
}

/* From READY until short of SAVED, the blame is set. */
static enum reach save(pid_t server)
{
    enum reach reach = NOT_READY;
    g_autoptr(GError) failure = NULL;
    struct job job = start_new_job();
    if (!prepare(&job, server, &reach, &failure) && reach == NOT_READY)
        explain_silence(failure);
    else if (failure)
        start_blame(START_CAUSE_SNAPSHOT_FAILED,
                    start_describe_failure(&job, failure, this_start.draft.path));
    end(&job, failure);
    g_clear_pointer(&this_start.reads, reads_end);
    if (!failure && take_snapshot(server))
        reach = SAVED;
    g_clear_pointer(&this_start.visitors, visitors_end);
    return reach;
}

/* A server may answer --ready although a failed snapshot could not put its ranks back. */
static bool ranks_run(pid_t server, GError **error)
{
    const struct gpus *gpus;
    struct job job = start_new_job();
    job.options.pid = server;
    bool runs = !job_inspect(&job, &gpus, NULL) ||
                server_count(job.server, RANK_RUNNING) + server_count(job.server, RANK_UNKNOWN) ==
                    job.server->ranks->len;
    job_clear(&job);
    return runs || fail(error, "not all of the server's ranks run");
}

/* Announces a server that was not saved, if it is still fit to serve. */
static bool go_on_unsaved(pid_t server, bool was_prepared)
{
    struct job job = start_new_job();
    g_autoptr(GError) failure = NULL;
    bool undoes = was_prepared && this_start.run->options.before_snapshot;
    begin(&job, TRANSITION_RESUME, server);
    if ((!was_prepared || ranks_run(server, &failure)) &&
        hook_run(&job, AFTER_RESTORE(undoes ? job.options.after_restore : NULL), server,
                 &failure)) {
        enter(&job, STAGE_READY);
        ready_poll(&job, server, &failure);
    }
    if (!failure) {
        this_start.state->server = server;
        isolation_set_store(NULL);
        start_say("the server goes on without a snapshot: %s", this_start.why);
        start_announce(&job, START_ORDINARY);
    }
    end(&job, failure);
    return !failure;
}

void start_first(void)
{
    start_say("a first start, which makes a snapshot, since %s", this_start.why);
    g_autofree char *store = g_build_filename(this_start.draft.path, ENTRY_STORE, NULL);
    g_autoptr(GError) error = NULL;
    g_strlcpy(this_start.state->entry, this_start.draft.path, sizeof this_start.state->entry);
    isolation_set_store(store);
    replica_write(this_start.run, false);
    this_start.visitors = visitors_begin();
    if (!launch(this_start.run, this_start.recipe.environment, this_start.run->streams, &error))
        start_say("%s", error->message);
    pid_t server = this_start.state->server;
    enum reach reach = error ? NOT_READY : save(server);
    if (reach == SAVED) {
        isolation_reset();
        if (start_from_entry(this_start.draft.path))
            return;
        start_blame(START_CAUSE_SNAPSHOT_FAILED,
                    g_strconcat("its restore failed: ", this_start.why, NULL));
    }
    draft_drop(&this_start.draft, reach >= RECORDED ? this_start.why : NULL);
    *this_start.state->entry = '\0';

    /* One that has ended of itself, or is about to, ends the run. */
    if (reach == NOT_READY || (reach == READY && !process_is_alive(server))) {
        this_start.state->server = server;
        return;
    }
    if (this_start.state->is_told_to_end) {
        this_start.state->server = server;
        start_await_and_announce();
    } else if (reach == SAVED || !go_on_unsaved(server, reach == PREPARED)) {
        this_start.state->server = 0;
        isolation_reset();
        start_blame(this_start.outcome.cause,
                    g_strconcat("no snapshot could be made: ", this_start.why, NULL));
        start_ordinarily();
    }
}
