#include "tracepoints/sink.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysinfo.h>

#include "common/clock.h"
#include "common/driver_version.h"
#include "common/setting.h"
#include "common/setup_page.h"
#include "common/warn.h"
#include "tracepoints/lttng/module.h"
#include "tracepoints/naming.h"
#include "tracepoints/room.h"
#include "tracepoints/spool.h"
#include "tracepoints/spool_format.h"

/* Its sockets, and for each CPU a buffer and the pipe that wakes its reader. */
#define LTTNG_FDS 8
#define LTTNG_FDS_PER_CPU 2

enum sink {
    SINK_NONE,
    SINK_LTTNG_UNLOADED,
    SINK_LTTNG,
    SINK_SPOOL,
};

static _Atomic enum sink sink;
static char module_path[PATH_MAX];
static const struct lttng_module *_Atomic lttng;
static bool has_fallback;
static bool lttng_is_inherited; /* through a fork, and so without its threads */
static int64_t started_ns;
static atomic_uint operations;

static _Thread_local struct {
    bool is_quiet;
    bool has_stopgap;
} thread __attribute__((tls_model("initial-exec")));

static void forget_parent(void)
{
    started_ns = monotonic_ns();
    operations = 0;
    spool_forget_file();
    lttng_is_inherited = lttng;
    if (sink == SINK_LTTNG)
        sink = SINK_LTTNG_UNLOADED;
}

/* A command needs these to put its events into the session that records this process. */
static void publish_session(void)
{
    snprintf(setup_page.recording, sizeof setup_page.recording, "%s",
             secure_getenv("CKSCOPE_RECORDING") ?: "");
    snprintf(setup_page.lttng_home, sizeof setup_page.lttng_home, "%s",
             secure_getenv("LTTNG_HOME") ?: "");
}

void sink_configure(const char *private_dir)
{
    naming_configure(); /* the commands show the labels of an untraced server too */
    if (!setting_is_on("CKSCOPE_TRACE", true))
        return;
    started_ns = monotonic_ns();
    static atomic_flag watches_forks = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&watches_forks))
        pthread_atfork(NULL, NULL, forget_parent);

    if (spool_configure()) {
        sink = SINK_SPOOL;
        setup_page.sink = SETUP_SPOOL;
    } else {
        snprintf(module_path, sizeof module_path, "%s/" LTTNG_MODULE_FILE, private_dir);
        has_fallback = spool_configure_fallback();
        sink = SINK_LTTNG_UNLOADED;
        setup_page.sink = SETUP_LTTNG;
        publish_session();
    }
}

void sink_reset(void)
{
    sink = SINK_NONE;
    has_fallback = false;
    spool_forget_file();
    warn_forget_earlier_problems();
}

void sink_prepare(void)
{
    naming_read_rank();
    if (sink == SINK_SPOOL)
        spool_make_folder();
    if (sink == SINK_SPOOL || has_fallback)
        spool_prepare_for_host();
}

bool sink_is_wanted(void)
{
    return sink != SINK_NONE;
}

bool sink_needs_loading(void)
{
    return sink == SINK_LTTNG_UNLOADED;
}

/* Returns why LTTng cannot carry this process's events, or NULL. */
static const char *load_lttng(void)
{
    if (lttng_is_inherited)
        return "the process was forked after LTTng had started";
    if (!room_for_lttng_memory())
        return "it would take address space that a checkpoint may need: see ulimit -v and -d";
    if (!room_for_fds(LTTNG_FDS + LTTNG_FDS_PER_CPU * get_nprocs_conf()))
        return "it would take file descriptors that a checkpoint may need: see ulimit -n";

    void *handle = dlopen(module_path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    const struct lttng_module *module = handle ? dlsym(handle, LTTNG_MODULE_SYMBOL) : NULL;
    if (!module)
        return dlerror();
    lttng = module;

    int error = module->start_error();
    /* A late daemon may have set up only part of the recording's session, or only another's. */
    if (error == ETIMEDOUT && has_fallback)
        return "a session daemon did not answer in time";
    if (module->is_recorded())
        return NULL;
    if (error && error != ETIMEDOUT)
        return "it cannot start its threads: see ulimit -u";
    if (has_fallback)
        return "the recording's session does not reach this process";
    if (error)
        warn_later("LTTng's session daemon does not answer; events are lost until it does");
    return NULL; /* a session may start later */
}

/* With no lock of our own, which would deadlock against a constructor on another thread. */
void sink_load(void)
{
    if (!sink_needs_loading())
        return;
    const char *obstacle = load_lttng();
    enum sink unloaded = SINK_LTTNG_UNLOADED, instead = has_fallback ? SINK_SPOOL : SINK_NONE;
    if (atomic_compare_exchange_strong(&sink, &unloaded, obstacle ? instead : SINK_LTTNG) &&
        obstacle) {
        setup_page.sink = has_fallback ? SETUP_SPOOL : SETUP_NO_SINK;
        setup_page.lttng_failed = true;
        warn_later("cannot load LTTng (%s); %s", obstacle,
                   has_fallback ? "using the spool instead"
                                : "running untraced. CKSCOPE_SPOOL=DIR traces without it");
    }
    warn_of_earlier_problem();
}

static void emit_notice(struct event_origin origin, const char *text, uint64_t gaps)
{
    sink_emit(&(struct event){.id = EVENT_NOTICE, .origin = origin, .notice = {text, gaps}});
}

/* Problems are repeated with each operation, because a session may start late. */
static void emit_notices(struct event_origin origin)
{
    const char *text;
    for (unsigned i = 0; (text = warn_earlier_problem(i)); i++)
        emit_notice(origin, text, 0);
    char loss[SPOOL_TEXT_MAX];
    for (uint64_t gaps; (gaps = spool_take_loss(loss, sizeof loss));)
        emit_notice(origin, loss, gaps);
}

void sink_set_quiet(bool quiet)
{
    thread.is_quiet = quiet;
    spool_set_quiet(quiet);
}

bool sink_is_stopgap(void)
{
    return thread.has_stopgap;
}

static bool uses_spool(void)
{
    return sink == SINK_SPOOL || thread.has_stopgap;
}

bool sink_open(const char *driver_version, struct event_origin *origin)
{
    int64_t asked_ns = monotonic_ns();
    if (!thread.is_quiet)
        sink_load();
    bool is_stopgap = sink_needs_loading();
    if (sink == SINK_NONE || (is_stopgap && !has_fallback))
        return false;

    struct identity identity;
    identity_read(&identity);
    if ((sink == SINK_SPOOL || is_stopgap) && !spool_open(&identity))
        return false;
    thread.has_stopgap = is_stopgap;

    int32_t tid = current_tid();
    *origin = (struct event_origin){
        .op = identity_hash(&identity, asked_ns ^ ((uint64_t)tid << 40)),
        .pid = identity.pid,
        .tid = tid,
    };
    char kernel_module[DRIVER_VERSION_SIZE];
    driver_module_version(driver_version, kernel_module, sizeof kernel_module);
    int64_t ready_ns = monotonic_ns();
    struct event_process process = {
        .format = TRACE_FORMAT_VERSION,
        .command = identity.command,
        .pid_ns = identity.pid_ns,
        .host = identity.system.nodename,
        .boot_id = identity.boot_id,
        .clock_offset_ns = identity.clock_offset_ns,
        .driver = driver_version,
        .tracer = CKSCOPE_VERSION,
        .startup_ns = ready_ns - asked_ns,
        .age_ns = ready_ns > started_ns ? ready_ns - started_ns : 0,
        .sequence = operations++,
        .kernel_module = kernel_module,
    };
    naming_describe(&process);
    sink_emit(&(struct event){.id = EVENT_PROCESS, .origin = *origin, .process = process});
    emit_notices(*origin);
    return true;
}

void sink_close(void)
{
    if (uses_spool())
        spool_close();
    thread.has_stopgap = false;
}

bool sink_awaits_session(void)
{
    return sink == SINK_LTTNG && !lttng->is_recorded();
}

void sink_emit(const struct event *event)
{
    if (uses_spool())
        spool_emit(event);
    else if (sink == SINK_LTTNG)
        lttng->emit(event);
}

void sink_emit_from(struct event_origin origin, enum event_depth depth, struct event event)
{
    event.origin = origin;
    event.origin.depth = depth;
    sink_emit(&event);
}

int sink_next_fd(int first)
{
    int of_spool = spool_fd(), of_lttng = lttng && !lttng_is_inherited ? lttng->next_fd(first) : -1;
    return of_spool >= first && (of_lttng < 0 || of_spool < of_lttng) ? of_spool : of_lttng;
}
