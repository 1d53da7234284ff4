#include "control/job/tracer.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/host.h"
#include "control/files/scratch.h"
#include "control/job/spool_tail.h"
#include "control/job/trace_output.h"
#include "tracepoints/sink.h"
#include "tracepoints/spool.h"

struct tracer {
    struct event_transition_begin transition;
    struct process_stat root;
    char *folder;
    bool is_scratch;
    GPtrArray *tails; /* struct spool_tail * */

    /* On a new host the ranks make their spool only as they come back. Our events follow then. */
    char *late_spool;
    struct spool_tail *own_tail;

    struct event_origin in_spool, in_lttng; /* `op` is 0 where that sink is not open */
    struct event_stage_end stage;           /* the open one; its name is NULL if there is none */
};

static void emit(const struct tracer *tracer, enum event_depth depth, struct event event)
{
    if (tracer->in_lttng.op)
        sink_emit_from(tracer->in_lttng, depth, event);
    event.origin = tracer->in_spool;
    event.origin.depth = depth;
    spool_emit(&event);
}

static void set_variable(const char *name, const char *value)
{
    if (value)
        g_setenv(name, value, TRUE);
    else
        g_unsetenv(name);
}

/* The sink reads its settings from the environment, which must stay the user's for CRIU. */
static bool open_sink(const struct tracer_start *start, char **settings,
                      struct event_origin *origin)
{
    static const char *const names[] = {"CKSCOPE_SPOOL", "CKSCOPE_SPOOL_FALLBACK", "CKSCOPE_TRACE",
                                        "CKSCOPE_RECORDING", "LTTNG_HOME"};
    g_auto(GStrv) own = g_get_environ();
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        set_variable(names[i], g_environ_getenv(settings, names[i]));
    if (start->labels)
        set_variable("CKSCOPE_LABELS", start->labels);
    sink_configure(start->private_dir);
    set_variable("CKSCOPE_LABELS", g_environ_getenv(own, "CKSCOPE_LABELS"));
    bool is_open = sink_open(start->driver ? start->driver : "", origin);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        set_variable(names[i], g_environ_getenv(own, names[i]));
    return is_open;
}

static bool make_folder(struct tracer *tracer, const struct tracer_start *start, GError **error)
{
    const char *named = start->named;
    tracer->is_scratch = !named;
    tracer->folder = named ? g_strdup(named) : scratch_create(SIZE_MAX, error);
    if (named && (!trace_output_make(named, start->spool) || access(named, W_OK) != 0))
        return fail(error, "cannot trace into '%s': %s; name another folder with -o", named,
                    g_strerror(errno));
    return tracer->folder;
}

static void open_sinks(struct tracer *tracer, const struct tracer_start *start)
{
    sink_reset();
    const char *spool = tracer->folder;
    if (!start->named && start->spool && access(start->spool, W_OK) == 0) {
        spool = start->spool;
        g_ptr_array_add(tracer->tails, spool_tail_start(spool, getpid(), host_pid_namespace()));
    } else if (!start->named) {
        tracer->late_spool = g_strdup(start->spool);
        tracer->own_tail = spool_tail_start(tracer->folder, getpid(), host_pid_namespace());
    }
    g_auto(GStrv) settings = g_environ_setenv(NULL, "CKSCOPE_SPOOL", spool, TRUE);
    open_sink(start, settings, &tracer->in_spool);
    if (start->named || !start->lttng)
        return;
    /* A process has one spool, and it is open already, so LTTng gets no fallback. */
    g_auto(GStrv) lttng = g_environ_unsetenv(g_strdupv(start->lttng), "CKSCOPE_SPOOL_FALLBACK");
    open_sink(start, lttng, &tracer->in_lttng);
}

struct tracer *tracer_begin(const struct tracer_start *start, GError **error)
{
    struct tracer *tracer = g_new0(struct tracer, 1);
    tracer->root = *start->root;
    tracer->tails = g_ptr_array_new_with_free_func((GDestroyNotify)spool_tail_free);
    tracer->transition = (struct event_transition_begin){
        .command = start->command,
        .target_pid = tracer->root.pid,
        .target_command = tracer->root.name,
    };
    if (!make_folder(tracer, start, error)) {
        tracer_free(tracer);
        return NULL;
    }
    open_sinks(tracer, start);
    emit(tracer, DEPTH_OPERATION,
         (struct event){.id = EVENT_TRANSITION_BEGIN, .transition_begin = tracer->transition});
    return tracer;
}

void tracer_learn_server(struct tracer *tracer, const struct tracer_start *start)
{
    tracer->root = *start->root;
    if (tracer->own_tail && !tracer->late_spool)
        tracer->late_spool = g_strdup(start->spool);
}

void tracer_add_ranks(struct tracer *tracer, const struct server *server)
{
    tracer->root = server->root;
    tracer->transition.ranks = server->ranks->len;
    FOR_EACH_RANK (rank, server) {
        pid_t pid = rank->process.pid;
        struct event_transition_rank named = {rank->inner_pid, process_namespace(pid, "pid")};
        emit(tracer, DEPTH_INSTANT,
             (struct event){.id = EVENT_TRANSITION_RANK, .transition_rank = named});
        g_autofree char *spool = rank->setup.spool ? process_path(pid, rank->setup.spool) : NULL;
        if (spool)
            g_ptr_array_add(tracer->tails, spool_tail_start(spool, rank->inner_pid, named.pid_ns));
    }
}

static void end_stage(struct tracer *tracer)
{
    if (tracer->stage.name)
        emit(tracer, DEPTH_PHASE,
             (struct event){.id = EVENT_STAGE_END, .stage_end = tracer->stage});
}

void tracer_stage(struct tracer *tracer, const char *name)
{
    if (g_strcmp0(name, tracer->stage.name) == 0)
        return;
    end_stage(tracer);
    tracer->stage = (struct event_stage_end){.name = name};
    emit(tracer, DEPTH_PHASE, (struct event){.id = EVENT_STAGE_BEGIN, .stage_begin = {name}});
}

void tracer_set_bytes(struct tracer *tracer, uint64_t bytes)
{
    tracer->stage.bytes = bytes;
}

void tracer_note_start(struct tracer *tracer, struct event_started started)
{
    emit(tracer, DEPTH_INSTANT, (struct event){.id = EVENT_STARTED, .started = started});
}

void tracer_note_transfer(struct tracer *tracer, struct event_transfer transfer)
{
    emit(tracer, DEPTH_INSTANT, (struct event){.id = EVENT_TRANSFER, .transfer = transfer});
}

const char *tracer_current_stage(const struct tracer *tracer)
{
    return tracer->stage.name;
}

bool tracer_end(struct tracer *tracer, const GError *failure, GError **error)
{
    struct event_transition_end end = {
        .command = tracer->transition.command,
        .status = failure ? TRANSITION_FAILED : TRANSITION_OK,
        .target_pid = tracer->root.pid,
        .target_command = tracer->root.name,
        .ranks = tracer->transition.ranks,
        .cause = failure ? failure->message : "",
    };
    end_stage(tracer);
    emit(tracer, DEPTH_OPERATION,
         (struct event){.id = EVENT_TRANSITION_END, .transition_end = end});
    spool_close();
    /* The ranks may never have come back to make their spool, which then needs nothing of ours. */
    bool has_late_spool = tracer->late_spool && access(tracer->late_spool, F_OK) == 0;
    bool is_whole = !has_late_spool || spool_tail_copy(tracer->own_tail, tracer->late_spool, error);
    for (guint i = 0; i < tracer->tails->len; i++)
        is_whole &=
            spool_tail_copy(tracer->tails->pdata[i], tracer->folder, is_whole ? error : NULL);
    return is_whole;
}

const char *tracer_folder(const struct tracer *tracer)
{
    return tracer->folder;
}

uint64_t tracer_op(const struct tracer *tracer)
{
    return tracer->in_spool.op;
}

void tracer_free(struct tracer *tracer)
{
    if (tracer->is_scratch && tracer->folder)
        scratch_remove(tracer->folder);
    g_free(tracer->folder);
    g_free(tracer->late_spool);
    g_clear_pointer(&tracer->own_tail, spool_tail_free);
    g_ptr_array_unref(tracer->tails);
    g_free(tracer);
}
