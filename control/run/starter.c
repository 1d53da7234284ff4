/* The table of situations in docs/operating.md, from starter_run() at the bottom upwards. */
#include "control/run/starter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "control/criu/criu.h"
#include "control/job/ready.h"
#include "control/registry/registry_jobs.h"
#include "control/run/isolation.h"
#include "control/run/launch.h"
#include "control/run/reads.h"
#include "control/run/shelf.h"
#include "control/run/visitors.h"
#include "control/snapshot/manifest.h"
#include "control/snapshot/restore.h"
#include "control/snapshot/snapshot.h"
#include "tracepoints/schema.h"

/* An ordinary start takes as long as it takes. */
#define FOR_EVER (INT64_MAX / 2)

#define PULL_POLL_US 20000

static const struct placement placement = {.streams = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}};

/* One for the process, since a job's callbacks are given no data. */
static struct {
    const struct run *run;
    struct run_state *state;
    struct recipe recipe;
    struct event_started outcome;
    char *why;         /* it is not simply restored */
    const char *entry; /* that is being restored */
    struct draft draft;
    struct reads *reads;
    struct visitors *visitors;
} the;

static G_GNUC_PRINTF(1, 2) void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    the.run->options.job.observer.note(line);
}

/* Takes `why` over. */
static void blame(enum start_cause cause, char *why)
{
    the.outcome.cause = cause;
    g_free(the.why);
    the.why = why;
}

static void keep_quiet(const char *line G_GNUC_UNUSED)
{
}

static void keep_watch(const char *progress G_GNUC_UNUSED)
{
    if (the.reads) {
        reads_collect(the.reads);
        visitors_collect(the.visitors);
    }
}

static bool never(void)
{
    return false;
}

static struct job new_job(void)
{
    struct job_options options = the.run->options.job;
    options.private_dir = g_strdup(options.private_dir);
    options.hook_environment = the.recipe.hook_environment;
    options.hides_hooks = the.reads;
    options.observer = (struct job_observer){keep_quiet, keep_watch, never};
    return job_new(options);
}

static const char *spool(void)
{
    return g_environ_getenv(the.recipe.environment, "CKSCOPE_SPOOL");
}

static void announce(struct job *job, enum start_kind kind)
{
    dprintf(the.run->news, "%s\n", start_kind_name(kind));
    the.state->is_announced = true;
    the.outcome.kind = kind;
    the.outcome.duration_ns = monotonic_ns() - the.run->began_ns;
    the.outcome.reason = the.why ?: "";
    if (job->trace)
        job_trace_note_start(job->trace, the.outcome);
}

/* A transition of ours about a server that runs. It does without a trace if it must. */
static void begin(struct job *job, enum transition_command command, pid_t server)
{
    struct process_stat root;
    process_stat(server, &root);
    g_strlcpy(root.name, basename(*the.run->options.command), sizeof root.name);
    job_begin_transition(job, (struct job_trace_start){command, &root, .spool = spool()}, NULL);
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

/*
 * A job's failure, without what is meant for the user of `snapshot` and `restore`. CRIU's log moves
 * to the entry, since our scratch folder ends with us.
 */
static char *describe(const struct job *job, const GError *failure, const char *entry)
{
    const struct obstacle *first = job->obstacles->len ? job->obstacles->pdata[0] : NULL;
    const char *message = first ? first->error->message : failure->message;
    g_autoptr(GRegex) log = g_regex_new(" \\(log: (.*?)\\)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) beside_the_point =
        g_regex_new(" \\(log: .*?\\)|^the server runs as pid \\d+, but |, or go on with --force|"
                    "; (the restored processes|copy the snapshot|put the old|put it back|"
                    "restore it|raise --timeout).*",
                    G_REGEX_RAW, 0, NULL);
    g_autofree char *short_message =
        g_regex_replace_literal(beside_the_point, message, -1, 0, "", 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *from =
        g_regex_match(log, message, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    g_autofree char *to = g_build_filename(entry, CRIU_LOG, NULL);
    g_autofree char *text = NULL;
    if (from && g_file_get_contents(from, &text, NULL, NULL) &&
        g_file_set_contents_full(to, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL))
        return g_strdup_printf("%s (log: %s)", short_message, to);
    return g_steal_pointer(&short_message);
}

static bool await_start(struct job *job, pid_t server, GError **error)
{
    begin(job, TRANSITION_START, server);
    enter(job, STAGE_SERVER_START);
    job->options.ready_timeout_ns = FOR_EVER;
    bool is_ready = ready_poll(job, server, error);
    job->options.ready_timeout_ns = the.run->options.job.ready_timeout_ns;
    return is_ready;
}

/* A server that has ended has said why itself. */
static void explain_silence(const GError *failure)
{
    if (process_is_alive(the.state->server))
        say("%s; it will not be announced", failure->message);
}

static void await_and_announce(void)
{
    struct job job = new_job();
    g_autoptr(GError) failure = NULL;
    if (await_start(&job, the.state->server, &failure))
        announce(&job, START_ORDINARY);
    else
        explain_silence(failure);
    end(&job, failure);
}

static void start_ordinarily(void)
{
    say("an ordinary start, since %s", the.why);
    g_autoptr(GError) error = NULL;
    replica_write(the.run, false);
    if (launch(the.run, the.recipe.environment, placement.streams, &error))
        await_and_announce();
    else
        say("%s", error->message);
}

static void check_inputs(GPtrArray *obstacles)
{
    g_autofree char *inputs = g_build_filename(the.entry, ENTRY_INPUTS, NULL);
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

static void announce_pulled(struct job *job)
{
    the.state->server = job->server->root.pid;
    blame(START_CAUSE_NONE, NULL);
    the.outcome.ordinary_ns = shelf_ordinary_ns(the.entry);
    announce(job, START_RESTORED);
}

static void announce_restored(struct job *job)
{
    g_strlcpy(the.state->entry, the.entry, sizeof the.state->entry);
    announce_pulled(job);
    shelf_mark_used(the.entry);
}

static void keep_and_announce(struct job *job)
{
    g_autoptr(GError) error = NULL;
    if (!draft_keep(&the.draft, &error)) {
        say("the snapshot is not kept: %s", error->message);
        draft_drop(&the.draft, NULL);
    }
    g_strlcpy(the.state->entry, the.draft.path, sizeof the.state->entry);
    the.state->server = job->server->root.pid;
    announce(job, START_FIRST);
}

/* Leaves either a server that is announced, or nothing at all and the blame. */
static bool restore(const char *entry)
{
    bool is_trial = shelf_is_unfinished(entry);
    g_autofree char *snapshot = g_build_filename(the.entry = entry, ENTRY_SNAPSHOT, NULL);
    struct job job = new_job();
    job.options.snapshot = snapshot;
    job.options.check_more = is_trial ? NULL : check_inputs;
    job.options.on_success = is_trial ? keep_and_announce : announce_restored;
    replica_write(the.run, true);
    g_autoptr(GError) failure = NULL;
    g_autoptr(RestoredTree) tree = job_restore(&job, &placement, &failure);
    if (!tree)
        blame(judge(&job), describe(&job, failure, entry));
    job_clear(&job);
    if (!tree)
        isolation_reset();
    return tree;
}

static bool still_fits(const char *entry)
{
    g_autoptr(GPtrArray) changes = obstacles_new();
    the.entry = entry;
    check_inputs(changes);
    return !changes->len;
}

/* The last used is checked beside CRIU's work. The others are unlikely to fit, and so beforehand.
 */
static bool restore_any(void)
{
    g_auto(GStrv) entries = shelf_find(the.run->options.snapshots, &the.recipe);
    for (char **entry = entries; *entry && the.outcome.cause != START_CAUSE_REFUSED; entry++) {
        int hold = entry == entries || still_fits(*entry) ? shelf_hold(*entry) : -1;
        if (hold < 0)
            continue;
        if (restore(*entry))
            return true;
        close(hold);
        if (the.outcome.cause == START_CAUSE_FAULTY)
            shelf_set_aside(*entry, the.why);
        if (the.outcome.cause != START_CAUSE_CHANGED)
            blame(the.outcome.cause, g_strconcat("the restore failed: ", the.why, NULL));
    }
    if (!the.why)
        blame(START_CAUSE_NO_SNAPSHOT, shelf_explain(the.run->options.snapshots, &the.recipe));
    return false;
}

/* A registry could give any snapshot of the same key under the recipe's tag. */
static void check_pulled(GPtrArray *obstacles)
{
    if (shelf_is_for(the.entry, &the.recipe))
        check_inputs(obstacles);
    else
        obstacles_add(obstacles, "changed", "it is of another command or host");
}

static void keep_pulled(struct pulling *pulling, const struct job *job, const char *address)
{
    g_autoptr(GError) error = NULL;
    if (pulling_keep(pulling, job, &error) && draft_unpack(&the.draft, &error) &&
        draft_keep(&the.draft, &error)) {
        shelf_note_registry(the.draft.path, address);
        g_strlcpy(the.state->entry, the.draft.path, sizeof the.state->entry);
    } else {
        say("the snapshot is not kept: %s", error->message);
    }
}

static void blame_pull(const struct pulling *pulling, const struct job *job, const GError *failure)
{
    g_autofree char *cause = describe(job, failure, the.run->options.snapshots);
    if (pulling->fault == TRANSFER_ABSENT)
        blame(the.outcome.cause, g_strdup_printf("%s, and %s", the.why, cause));
    else if (pulling->has_failed)
        blame(START_CAUSE_REGISTRY, g_strconcat("the pull failed: ", cause, NULL));
    else
        blame(judge(job), g_strconcat("the registry's snapshot did not come back: ", cause, NULL));
}

static bool restore_pulling(const char *address)
{
    const struct run_options *options = &the.run->options;
    shelf_make_space(options->snapshots);
    g_autofree char *snapshot = g_build_filename(the.draft.path, ENTRY_SNAPSHOT, NULL);
    g_autofree char *entry = g_strconcat(snapshot, LANDING_ENDING "/" SNAPSHOT_RUN, NULL);
    g_auto(GStrv) neighbours = shelf_list_snapshots(options->snapshots);
    struct pulling pulling = {
        {options->registry, the.recipe.key, snapshot, .neighbours = neighbours,
         .is_optional = true},
        spool(),
        .is_temporary = true,
    };
    struct job job = new_job();
    job.options.check_more = check_pulled;
    job.options.on_success = announce_pulled;
    the.entry = entry;
    g_strlcpy(the.state->entry, the.draft.path, sizeof the.state->entry);
    replica_write(the.run, true);
    g_autoptr(GError) failure = NULL;
    g_autoptr(RestoredTree) tree = job_restore_pulling(&job, &pulling, &placement, &failure);
    if (tree)
        keep_pulled(&pulling, &job, address);
    else
        blame_pull(&pulling, &job, failure);
    pulling_clear(&pulling, &job);
    job_clear(&job);
    if (!tree)
        isolation_reset();
    return tree;
}

/* A start that finds another pulling into the folder waits for that one's snapshot. */
static bool restore_from_registry(void)
{
    const struct run_options *options = &the.run->options;
    int64_t deadline = monotonic_ns() + options->job.ready_timeout_ns;
    bool has_waited = false;
    for (enum start_cause cause;
         !draft_claim_pull(&the.draft, options->snapshots, &the.recipe, &cause, NULL);
         has_waited = true) {
        if (cause != START_CAUSE_BUSY || monotonic_ns() > deadline)
            return false;
        g_usleep(PULL_POLL_US);
    }
    g_autofree char *address = registry_address(options->registry, NULL);
    bool is_restored = !has_waited && restore_pulling(address);
    if (shelf_is_unfinished(the.draft.path)) {
        draft_drop(&the.draft, NULL);
        *the.state->entry = '\0';
    }
    return is_restored || (has_waited && restore_any());
}

/* The server is serving meanwhile. A push that fails or is cut short is left to the next start. */
static void push_unless_there(const char *entry)
{
    const struct registry *registry = the.run->options.registry;
    g_autofree char *address = registry_address(registry, NULL);
    g_autofree char *snapshot = g_build_filename(entry, ENTRY_SNAPSHOT, NULL);
    if (shelf_is_in_registry(entry, address) || !shelf_prepare_push(entry))
        return;
    struct job job = new_job();
    struct transfer_request request = {registry, the.recipe.key, snapshot,
                                       .is_in_background = true};
    g_autoptr(GError) failure = NULL;
    g_autofree char *digest = job_push(&job, request, spool(), &failure);
    job_clear(&job);
    if (digest) {
        shelf_note_registry(entry, address);
        say("the snapshot is pushed as %s:%s", address, the.recipe.key);
    } else {
        say("the snapshot is not pushed: %s", failure->message);
    }
}

static bool restore_from_anywhere(void)
{
    return restore_any() || (the.run->options.registry &&
                             the.outcome.cause != START_CAUSE_REFUSED && restore_from_registry());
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
    g_auto(GStrv) apart = concatenate((char *[]){real_spool ?: OWN_SPOOL, the.draft.path, NULL},
                                      the.run->options.job.carried);
    g_auto(GStrv) words = concatenate(the.run->options.command, the.recipe.environment);
    reads_add_named(the.reads, the.run->options.warm_up);
    reads_add_named(the.reads, the.run->options.before_snapshot);
    g_autoptr(GArray) inputs = reads_list_inputs(the.reads, server, apart, words, error);
    g_clear_pointer(&the.reads, reads_end);
    g_autofree char *path = g_build_filename(the.draft.path, ENTRY_INPUTS, NULL);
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
    the.state->server = 0;
    return !the.state->is_told_to_end || fail(error, "it has been told to end");
}

static bool prepare(struct job *job, pid_t server, enum reach *reach, GError **error)
{
    const struct run_options *options = &the.run->options;
    int64_t began_ns = monotonic_ns();
    if (!await_start(job, server, error))
        return false;
    the.outcome.ordinary_ns = monotonic_ns() - began_ns;
    *reach = READY;
    g_autoptr(GError) cold = NULL;
    hook_run(job, WARM_UP(options->warm_up), server, &cold);
    enter(job, STAGE_HOST_FILES);
    if (!process_is_alive(server))
        return fail(error, "it has ended");
    if (!save_inputs(server, error) || !withhold_signals(error) ||
        !draft_begin(&the.draft, (int64_t)the.outcome.ordinary_ns, error))
        return false;
    *reach = RECORDED;
    if (cold)
        return fail(error, "%s", cold->message);
    shelf_make_space(options->snapshots);
    *reach = PREPARED;
    return hook_run(job, BEFORE_SNAPSHOT(options->before_snapshot), server, error);
}

static bool take_snapshot(pid_t server)
{
    g_autofree char *visitor = visitors_find(the.visitors, server);
    g_autofree char *snapshot = g_build_filename(the.draft.path, ENTRY_SNAPSHOT, NULL);
    g_auto(GStrv) carried = isolation_list_own(the.run->options.job.carried);
    g_autoptr(GError) failure = NULL;
    struct job job = new_job();
    job.options.pid = server;
    job.options.snapshot = snapshot;
    job.options.carried = carried;
    job.options.after_restore = NULL;
    if (!job_snapshot(&job, &failure))
        blame(START_CAUSE_SNAPSHOT_FAILED, describe(&job, failure, the.draft.path));
    else if (visitor)
        say("%s connected to the server before its snapshot, which may now hold that request; have "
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
    struct job job = new_job();
    if (!prepare(&job, server, &reach, &failure) && reach == NOT_READY)
        explain_silence(failure);
    else if (failure)
        blame(START_CAUSE_SNAPSHOT_FAILED, describe(&job, failure, the.draft.path));
    end(&job, failure);
    g_clear_pointer(&the.reads, reads_end);
    if (!failure && take_snapshot(server))
        reach = SAVED;
    g_clear_pointer(&the.visitors, visitors_end);
    return reach;
}

/* A server may answer --ready although a failed snapshot could not put its ranks back. */
static bool ranks_run(pid_t server, GError **error)
{
    const struct gpus *gpus;
    struct job job = new_job();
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
    struct job job = new_job();
    g_autoptr(GError) failure = NULL;
    bool undoes = was_prepared && the.run->options.before_snapshot;
    begin(&job, TRANSITION_RESUME, server);
    if ((!was_prepared || ranks_run(server, &failure)) &&
        hook_run(&job, AFTER_RESTORE(undoes ? job.options.after_restore : NULL), server,
                 &failure)) {
        enter(&job, STAGE_READY);
        ready_poll(&job, server, &failure);
    }
    if (!failure) {
        the.state->server = server;
        isolation_set_store(NULL);
        say("the server goes on without a snapshot: %s", the.why);
        announce(&job, START_ORDINARY);
    }
    end(&job, failure);
    return !failure;
}

static void start_first(void)
{
    say("a cold start and then a snapshot, since %s", the.why);
    g_autofree char *store = g_build_filename(the.draft.path, ENTRY_STORE, NULL);
    g_autoptr(GError) error = NULL;
    g_strlcpy(the.state->entry, the.draft.path, sizeof the.state->entry);
    isolation_set_store(store);
    replica_write(the.run, false);
    the.visitors = visitors_begin();
    if (!launch(the.run, the.recipe.environment, the.run->streams, &error))
        say("%s", error->message);
    pid_t server = the.state->server;
    enum reach reach = error ? NOT_READY : save(server);
    if (reach == SAVED) {
        isolation_reset();
        if (restore(the.draft.path))
            return;
        blame(START_CAUSE_SNAPSHOT_FAILED, g_strconcat("its restore failed: ", the.why, NULL));
    }
    draft_drop(&the.draft, reach >= RECORDED ? the.why : NULL);
    *the.state->entry = '\0';

    /* One that has ended of itself, or is about to, ends the run. */
    if (reach == NOT_READY || (reach == READY && !process_is_alive(server))) {
        the.state->server = server;
        return;
    }
    if (the.state->is_told_to_end) {
        the.state->server = server;
        await_and_announce();
    } else if (reach == SAVED || !go_on_unsaved(server, reach == PREPARED)) {
        the.state->server = 0;
        isolation_reset();
        blame(the.outcome.cause, g_strconcat("no snapshot could be made: ", the.why, NULL));
        start_ordinarily();
    }
}

static bool can_use_snapshots(void)
{
    struct job job = new_job();
    criu_check_host(&job);
    if (*the.state->obstacle)
        blame(START_CAUSE_UNABLE, g_strdup(the.state->obstacle));
    else if (job.obstacles->len)
        blame(START_CAUSE_UNABLE,
              g_strdup(((struct obstacle *)job.obstacles->pdata[0])->error->message));
    job_clear(&job);
    return !the.why;
}

/* Another's answer would have us save a server that is half started. */
static bool has_ready_to_itself(GError **error)
{
    struct job job = new_job();
    bool is_taken = ready_is_taken(&job);
    job_clear(&job);
    return !is_taken || fail(error, "another process answers --ready");
}

static bool can_make_snapshot(void)
{
    enum start_cause cause = START_CAUSE_BUSY;
    g_autoptr(GError) error = NULL;
    if (has_ready_to_itself(&error) &&
        draft_claim(&the.draft, the.run->options.snapshots, &the.recipe, &cause, &error)) {
        if ((the.reads = reads_begin(&error)))
            return true;
        cause = START_CAUSE_UNABLE;
        draft_drop(&the.draft, NULL);
    }
    blame(cause, g_strdup_printf("%s, and %s", the.why, error->message));
    return false;
}

/* A server that the dead starter had not begun to save or restore is sound. */
static void take_over(int death)
{
    blame(START_CAUSE_KILLED,
          g_strdup_printf("the process that prepared the server ended early (%s)",
                          WIFSIGNALED(death) ? g_strsignal(WTERMSIG(death)) : "it failed"));
    bool has_server = the.state->server;
    if (!has_server && the.run->is_isolated)
        isolation_reset();
    if (shelf_is_unfinished(the.state->entry))
        shelf_abandon(the.state->entry);
    *the.state->entry = '\0';
    if (!has_server) {
        start_ordinarily();
        return;
    }
    say("the server goes on without a snapshot: %s", the.why);
    await_and_announce();
}

void starter_run(const struct run *run, int death)
{
    the.run = run;
    the.state = run->state;
    the.recipe = recipe_of(run);
    if (run->is_isolated)
        g_setenv("TMPDIR", OWN_SCRATCH, TRUE);
    /* The hashes of the host's files must outlive a container. */
    g_autofree char *cache = g_build_filename(run->options.snapshots, SHELF_CACHE, NULL);
    if (access(run->options.snapshots, W_OK) == 0)
        g_setenv("XDG_CACHE_HOME", cache, TRUE);
    if (death) {
        take_over(death);
    } else if (!can_use_snapshots()) {
        start_ordinarily();
    } else if (!restore_from_anywhere()) {
        if (the.outcome.cause != START_CAUSE_REFUSED && can_make_snapshot())
            start_first();
        else
            start_ordinarily();
    }
    shelf_tidy(run->options.snapshots);
    if (run->options.registry && *the.state->entry && !shelf_is_unfinished(the.state->entry))
        push_unless_there(the.state->entry);
}
