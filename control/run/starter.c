/* The table of situations in docs/run.md, from starter_run() at the bottom upwards. */
#include <sys/wait.h>
#include <unistd.h>

#include "control/criu/criu.h"
#include "control/job/ready.h"
#include "control/registry/registry_jobs.h"
#include "control/run/isolation.h"
#include "control/run/start.h"

static bool can_use_snapshots(void)
{
    struct job job = start_new_job();
    criu_check_host(&job);
    if (*this_start.state->obstacle)
        start_blame(START_CAUSE_UNABLE, g_strdup(this_start.state->obstacle));
    else if (job.obstacles->len)
        start_blame(START_CAUSE_UNABLE,
                    g_strdup(((struct obstacle *)job.obstacles->pdata[0])->error->message));
    job_clear(&job);
    return !this_start.why;
}

/* Another's answer would have us save a server that is half started. */
static bool has_ready_to_itself(GError **error)
{
    struct job job = start_new_job();
    bool is_taken = ready_is_taken(&job);
    job_clear(&job);
    return !is_taken || fail(error, "another process answers --ready");
}

static bool can_make_snapshot(void)
{
    enum start_cause cause = START_CAUSE_BUSY;
    g_autoptr(GError) error = NULL;
    if (has_ready_to_itself(&error) &&
        draft_claim(&this_start.draft, this_start.run->options.snapshots, &this_start.recipe,
                    &cause, &error)) {
        if ((this_start.reads = reads_begin(&error)))
            return true;
        cause = START_CAUSE_UNABLE;
        draft_drop(&this_start.draft, NULL);
    }
    start_blame(cause, g_strdup_printf("%s, and %s", this_start.why, error->message));
    return false;
}

/* A server that the dead starter had not begun to save or restore is sound. */
static void take_over(int death)
{
    start_blame(START_CAUSE_KILLED,
                g_strdup_printf("the process that prepared the server ended early (%s)",
                                WIFSIGNALED(death) ? g_strsignal(WTERMSIG(death)) : "it failed"));
    bool has_server = this_start.state->server;
    if (!has_server && this_start.run->is_isolated)
        isolation_reset();
    if (shelf_is_unfinished(this_start.state->entry))
        shelf_abandon(this_start.state->entry);
    *this_start.state->entry = '\0';
    if (!has_server) {
        start_ordinarily();
        return;
    }
    start_say("the server goes on without a snapshot: %s", this_start.why);
    start_await_and_announce();
}

/* The server is serving meanwhile. A push that fails or is cut short is left to the next start. */
static void push_unless_there(const char *entry)
{
    const struct registry *registry = this_start.run->options.registry;
    g_autofree char *tag = start_tag();
    g_autofree char *address = registry_address(registry, tag);
    g_autofree char *snapshot = g_build_filename(entry, ENTRY_SNAPSHOT, NULL);
    if (shelf_is_in_registry(entry, address) || !shelf_prepare_push(entry) ||
        !start_go_on_as_keeper())
        return;
    struct job job = start_new_job();
    struct transfer_request request = {
        registry,
        tag,
        snapshot,
        .is_in_background = true,
        .is_afresh = this_start.distrusts_registry,
        .spares_newer = this_start.outcome.kind == START_RESTORED,
    };
    g_autoptr(GError) failure = NULL;
    g_autofree char *digest = job_push(&job, request, start_spool(), &failure);
    job_clear(&job);
    if (!digest) {
        start_say("the snapshot is not pushed: %s", failure->message);
        return;
    }
    shelf_note_registry(entry, address);
    start_say(*digest ? "the snapshot is pushed as %s"
                      : "the snapshot is not pushed, as %s has a newer one",
              address);
}

void starter_run(const struct run *run, int death)
{
    this_start.run = run;
    this_start.state = run->state;
    this_start.recipe = recipe_of(run);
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
    } else if (!start_from_snapshot()) {
        if (this_start.outcome.cause != START_CAUSE_REFUSED && can_make_snapshot())
            start_first();
        else
            start_ordinarily();
    }
    shelf_tidy(run->options.snapshots);
    if (run->options.registry && *this_start.state->entry &&
        !shelf_is_unfinished(this_start.state->entry))
        push_unless_there(this_start.state->entry);
}
