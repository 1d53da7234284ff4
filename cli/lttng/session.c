#include "cli/lttng/session.h"

#include <dlfcn.h>
#include <lttng/lttng.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/lttng/buffers.h"
#include "cli/lttng/timeouts.h"

#define CHANNEL "ckscope"
#define FLUSH_TIMEOUT_S 60

/* Polling spares the traced process the pipe through which it would wake the consumer. */
#define READ_TIMER_US 20000
/* Events and metadata reach the disk this often, so a hung operation can be reported on. */
#define SWITCH_TIMER_US 250000

typedef struct lttng_session_descriptor LttngDescriptor;
typedef struct lttng_handle LttngHandle;
typedef struct lttng_channel LttngChannel;
typedef struct lttng_event LttngEvent;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LttngDescriptor, lttng_session_descriptor_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LttngHandle, lttng_destroy_handle)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LttngChannel, lttng_channel_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LttngEvent, lttng_event_destroy)

/* Per-user buffers give one trace for all processes, which Trace Compass needs. */
static struct lttng_domain domain = {.type = LTTNG_DOMAIN_UST, .buf_type = LTTNG_BUFFER_PER_UID};

static bool create(struct session *session, GError **error)
{
    g_autoptr(LttngDescriptor) descriptor =
        lttng_session_descriptor_local_create(session->name, session->output);
    if (!descriptor)
        return fail(error, "LTTng cannot write to '%s'; choose a shorter path", session->output);
#ifdef HAVE_LTTNG_TRACE_FORMAT
    /* LTTng 2.15 would write CTF 2, which Trace Compass and Babeltrace 2.0 cannot read. */
    lttng_session_descriptor_set_trace_format(descriptor, LTTNG_TRACE_FORMAT_CTF_1_8);
#endif
    int code = lttng_create_session_ext(descriptor);
    session->created = code == LTTNG_OK;
    return session->created || check_lttng(-code, "create a session", error);
}

/* A `size` of 0 keeps LTTng's default size. Returns LTTng's code. */
static int add_channel(LttngHandle *handle, const char *name, uint64_t size)
{
    g_autoptr(LttngChannel) channel = lttng_channel_create(&domain);
    g_strlcpy(channel->name, name, sizeof channel->name);
    channel->enabled = 1; /* from LTTng 2.16 on, no longer implied */
    channel->attr.overwrite = 0;
    channel->attr.switch_timer_interval = SWITCH_TIMER_US;
    channel->attr.read_timer_interval = READ_TIMER_US;
    if (size) {
        channel->attr.subbuf_size = size;
        channel->attr.num_subbuf = BUFFERS_PER_CPU;
    }
    return lttng_enable_channel(handle, channel);
}

/* Naming the metadata's channel gives it our timers. LTTng 2.16 refuses, and keeps its own. */
static bool add_channels(LttngHandle *handle, uint64_t size, GError **error)
{
    if (!check_lttng(add_channel(handle, CHANNEL, size), "create a channel", error))
        return false;
    int code = add_channel(handle, "metadata", 0);
    return code == -LTTNG_ERR_INVALID_CHANNEL_NAME || check_lttng(code, "create a channel", error);
}

static bool enable_events(LttngHandle *handle, const char *number, GError **error)
{
    g_autoptr(LttngEvent) event = lttng_event_create();
    event->type = LTTNG_EVENT_TRACEPOINT;
    event->loglevel = -1;
    g_strlcpy(event->name, "ckscope:*", sizeof event->name);
    g_autofree char *filter = g_strdup_printf("recording == %s", number);
    return check_lttng(lttng_enable_event_with_filter(handle, event, CHANNEL, filter),
                       "enable the events", error);
}

static bool set_up(void *data, GError **error)
{
    struct session *session = data;
    uint64_t size = buffer_size(buffer_space_here());
    if (!size)
        return fail(error, "LTTng's buffers do not fit /dev/shm or the memory limit; enlarge them");
    if (!create(session, error))
        return false;

    g_autoptr(LttngHandle) handle = lttng_create_handle(session->name, &domain);
    return add_channels(handle, size, error) && enable_events(handle, session->number, error) &&
           check_lttng(lttng_start_tracing(session->name), "start the session", error);
}

bool session_start(struct session *session, GError **error)
{
    snprintf(session->name, sizeof session->name, "ckscope-%d-%s", getppid(), session->number);
    return ask_daemon(set_up, session, DAEMON_TIMEOUT_S, error);
}

bool session_allocate_buffers(const struct session *session, const char *sink_module,
                              GError **error)
{
    pid_t child = fork();
    if (child == 0) {
        g_setenv("LTTNG_UST_REGISTER_TIMEOUT", G_STRINGIFY(DAEMON_TIMEOUT_S) "000", TRUE);
        _exit(dlopen(sink_module, RTLD_NOW) ? 0 : 1);
    }
    int status = -1;
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
        return fail(error, "%s does not load; install LTTng-UST", sink_module);

    g_autofree char *stream = g_strdup_printf("%s/ust/uid/%u/%zu-bit/" CHANNEL "_0",
                                              session->output, getuid(), 8 * sizeof(void *));
    return g_file_test(stream, G_FILE_TEST_EXISTS) ||
           fail(error, "the session daemon records nothing; check that its version is LTTng-UST's");
}

static bool is_flushed(void *name)
{
    return lttng_data_pending(name) != 1;
}

static bool is_gone(void *name)
{
    struct lttng_session *sessions = NULL;
    bool listed = false;
    for (int i = lttng_list_sessions(&sessions) - 1; i >= 0; i--)
        listed |= g_str_equal(sessions[i].name, name);
    free(sessions);
    return !listed;
}

/* LTTng's own waiting polls five times a second; ours ends sooner. */
static bool tear_down(void *data, GError **error)
{
    struct session *session = data;
    lttng_stop_tracing_no_wait(session->name);
    bool flushed = wait_until(is_flushed, session->name, FLUSH_TIMEOUT_S / 2);
    if (!check_lttng(lttng_destroy_session_no_wait(session->name), "end the session", error))
        return false;
    return (wait_until(is_gone, session->name, DAEMON_TIMEOUT_S) && flushed) ||
           fail(error, "LTTng did not finish writing it; check the disk");
}

bool session_destroy(struct session *session, GError **error)
{
    return !session->created || ask_daemon(tear_down, session, FLUSH_TIMEOUT_S, error);
}
