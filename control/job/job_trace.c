#include "control/job/job_trace.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/host.h"
#include "control/files/scratch.h"
#include "control/job/spool_tail.h"
#include "control/job/trace_output.h"
#include "tracepoints/sink.h"
#include "tracepoints/spool.h"

struct job_trace {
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

static void emit(const struct job_trace *trace, enum event_depth depth, struct event event)
{
    if (trace->in_lttng.op)
        sink_emit_from(trace->in_lttng, depth, event);
    event.origin = trace->in_spool;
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
static bool open_sink(const struct job_trace_start *start, char **settings,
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

static bool make_folder(struct job_trace *trace, const struct job_trace_start *start,
                        GError **error)
{
    const char *named = start->named;
    trace->is_scratch = !named;
    trace->folder = named ? g_strdup(named) : scratch_create(SIZE_MAX, error);
    if (named && (!trace_output_make(named, start->spool) || access(named, W_OK) != 0))
        return fail(error, "cannot trace into '%s': %s; name another folder with -o", named,
                    g_strerror(errno));
    return trace->folder;
}

static void open_sinks(struct job_trace *trace, const struct job_trace_start *start)
{
    sink_reset();
    const char *spool = trace->folder;
    if (!start->named && start->spool && access(start->spool, W_OK) == 0) {
        spool = start->spool;
        g_ptr_array_add(trace->tails, spool_tail_start(spool, getpid(), host_pid_namespace()));
    } else if (!start->named) {
        trace->late_spool = g_strdup(start->spool);
        trace->own_tail = spool_tail_start(trace->folder, getpid(), host_pid_namespace());
    }
    g_auto(GStrv) settings = g_environ_setenv(NULL, "CKSCOPE_SPOOL", spool, TRUE);
    open_sink(start, settings, &trace->in_spool);
    if (start->named || !start->lttng)
        return;
    /* A process has one spool, and it is open already, so LTTng gets no fallback. */
    g_auto(GStrv) lttng = g_environ_unsetenv(g_strdupv(start->lttng), "CKSCOPE_SPOOL_FALLBACK");
    open_sink(start, lttng, &trace->in_lttng);
}

struct job_trace *job_trace_begin(const struct job_trace_start *start, GError **error)
{
    struct job_trace *trace = g_new0(struct job_trace, 1);
    trace->root = *start->root;
    trace->tails = g_ptr_array_new_with_free_func((GDestroyNotify)spool_tail_free);
    trace->transition = (struct event_transition_begin){
        .command = start->command,
        .target_pid = trace->root.pid,
        .target_command = trace->root.name,
    };
    if (!make_folder(trace, start, error)) {
        job_trace_free(trace);
        return NULL;
    }
    open_sinks(trace, start);
    emit(trace, DEPTH_OPERATION,
         (struct event){.id = EVENT_TRANSITION_BEGIN, .transition_begin = trace->transition});
    return trace;
}

void job_trace_learn_server(struct job_trace *trace, const struct job_trace_start *start)
{
    trace->root = *start->root;
    if (trace->own_tail && !trace->late_spool)
        trace->late_spool = g_strdup(start->spool);
}

void job_trace_add_ranks(struct job_trace *trace, const struct server *server)
{
    trace->root = server->root;
    trace->transition.ranks = server->ranks->len;
    FOR_EACH_RANK (rank, server) {
        pid_t pid = rank->process.pid;
        struct event_transition_rank named = {rank->inner_pid, process_namespace(pid, "pid")};
        emit(trace, DEPTH_INSTANT,
             (struct event){.id = EVENT_TRANSITION_RANK, .transition_rank = named});
        g_autofree char *spool = rank->setup.spool ? process_path(pid, rank->setup.spool) : NULL;
        if (spool)
            g_ptr_array_add(trace->tails, spool_tail_start(spool, rank->inner_pid, named.pid_ns));
    }
}

static void end_stage(struct job_trace *trace)
{
    if (trace->stage.name)
        emit(trace, DEPTH_PHASE, (struct event){.id = EVENT_STAGE_END, .stage_end = trace->stage});
}

void job_trace_stage(struct job_trace *trace, const char *name)
{
    if (g_strcmp0(name, trace->stage.name) == 0)
        return;
    end_stage(trace);
    trace->stage = (struct event_stage_end){.name = name};
    emit(trace, DEPTH_PHASE, (struct event){.id = EVENT_STAGE_BEGIN, .stage_begin = {name}});
}

void job_trace_set_bytes(struct job_trace *trace, uint64_t bytes)
{
    trace->stage.bytes = bytes;
}

void job_trace_set_command(struct job_trace *trace, enum transition_command command)
{
    trace->transition.command = command;
}

void job_trace_note_start(struct job_trace *trace, struct event_started started)
{
    emit(trace, DEPTH_INSTANT, (struct event){.id = EVENT_STARTED, .started = started});
}

void job_trace_note_transfer(struct job_trace *trace, struct event_transfer transfer)
{
    emit(trace, DEPTH_INSTANT, (struct event){.id = EVENT_TRANSFER, .transfer = transfer});
}

const char *job_trace_current_stage(const struct job_trace *trace)
{
    return trace->stage.name;
}

bool job_trace_end(struct job_trace *trace, const GError *failure, GError **error)
{
    struct event_transition_end end = {
        .command = trace->transition.command,
        .status = failure ? TRANSITION_FAILED : TRANSITION_OK,
        .target_pid = trace->root.pid,
        .target_command = trace->root.name,
        .ranks = trace->transition.ranks,
        .cause = failure ? failure->message : "",
    };
    end_stage(trace);
    emit(trace, DEPTH_OPERATION, (struct event){.id = EVENT_TRANSITION_END, .transition_end = end});
    spool_close();
    /* The ranks may never have come back to make their spool, which then needs nothing of ours. */
    bool has_late_spool = trace->late_spool && access(trace->late_spool, F_OK) == 0;
    bool is_whole = !has_late_spool || spool_tail_copy(trace->own_tail, trace->late_spool, error);
    for (guint i = 0; i < trace->tails->len; i++)
        is_whole &= spool_tail_copy(trace->tails->pdata[i], trace->folder, is_whole ? error : NULL);
    return is_whole;
}

const char *job_trace_folder(const struct job_trace *trace)
{
    return trace->folder;
}

uint64_t job_trace_op(const struct job_trace *trace)
{
    return trace->in_spool.op;
}

void job_trace_free(struct job_trace *trace)
{
    if (trace->is_scratch && trace->folder)
        scratch_remove(trace->folder);
    g_free(trace->folder);
    g_free(trace->late_spool);
    g_clear_pointer(&trace->own_tail, spool_tail_free);
    g_ptr_array_unref(trace->tails);
    g_free(trace);
}
