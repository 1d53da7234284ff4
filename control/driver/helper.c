#include "control/driver/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/clock.h"
#include "control/driver/driver.h"
#include "control/files/scratch.h"

#define SOCKET_FD 3 /* in the helper */
#define REMOVAL_TRIES 100

struct helper {
    int socket;
    bool has_died;
    GPtrArray *replies; /* struct reply *, by id */
};

enum message_kind {
    MESSAGE_REQUEST,
    MESSAGE_CANCEL_LOCK, /* repeats the id of the lock's request */
    MESSAGE_REMOVE_AT_END,
};

struct request_message {
    enum message_kind kind;
    unsigned id;
    union {
        struct request request;
        char folder[PATH_MAX];
    };
};

struct reply_message {
    unsigned id;
    struct reply reply;
};

static struct driver_facts facts;
static char *nvml_library;

static enum cuda_result act(const struct request *request)
{
    switch (request->action) {
    case ACTION_LOCK:
        return driver.cuCheckpointProcessLock(
            request->pid, &(struct cuda_lock_args){.timeout_ms = request->lock_timeout_ms});
    case ACTION_CHECKPOINT:
        return driver.cuCheckpointProcessCheckpoint(request->pid, NULL);
    case ACTION_RESTORE:
        return driver.cuCheckpointProcessRestore(
            request->pid, &(struct cuda_restore_args){
                              .gpu_pairs = request->pair_count ? (void *)request->pairs : NULL,
                              .gpu_pair_count = request->pair_count,
                          });
    default:
        return driver.cuCheckpointProcessUnlock(request->pid, NULL);
    }
}

static enum cuda_result carry_out(const struct request *request, struct reply *reply)
{
    switch (request->kind) {
    case REQUEST_DRIVER:
        reply->driver = facts;
        return CUDA_RESULT_SUCCESS;
    case REQUEST_GPUS:
        gpus_read(nvml_library, &reply->gpus);
        return CUDA_RESULT_SUCCESS;
    case REQUEST_INIT:
        return facts.loaded ? driver.cuInit(0) : CUDA_RESULT_NOT_SUPPORTED;
    case REQUEST_STATE:
        return facts.has_checkpoint_api
                   ? driver.cuCheckpointProcessGetState(request->pid, &reply->state)
                   : CUDA_RESULT_NOT_SUPPORTED;
    default:
        return facts.has_checkpoint_api ? act(request) : CUDA_RESULT_NOT_SUPPORTED;
    }
}

enum lock_event {
    LOCK_GRANTED = 1,
    LOCK_UNWANTED = 2,
};

/*
 * A lock that the command has given up on would stall the server for good. The grant and the giving
 * up come on different threads and in either order, so whichever is second unlocks.
 */
static void note_lock_event(const struct request_message *lock, enum lock_event event)
{
    static GMutex mutex;
    static GHashTable *events_by_id;
    void *id = GUINT_TO_POINTER(lock->id);
    g_mutex_lock(&mutex);
    if (!events_by_id)
        events_by_id = g_hash_table_new(NULL, NULL);
    unsigned before = GPOINTER_TO_UINT(g_hash_table_lookup(events_by_id, id));
    g_hash_table_insert(events_by_id, id, GUINT_TO_POINTER(before | event));
    g_mutex_unlock(&mutex);

    if (before == (event == LOCK_GRANTED ? LOCK_UNWANTED : LOCK_GRANTED))
        driver.cuCheckpointProcessUnlock(lock->request.pid, NULL);
}

static void answer(void *data, void *unused G_GNUC_UNUSED)
{
    g_autofree struct request_message *in = data;
    if (in->kind == MESSAGE_CANCEL_LOCK) {
        note_lock_event(in, LOCK_UNWANTED);
        return;
    }
    struct reply_message out = {.id = in->id, .reply.arrived = true};
    out.reply.result = carry_out(&in->request, &out.reply);
    bool is_heard = TEMP_FAILURE_RETRY(send(SOCKET_FD, &out, sizeof out, 0)) > 0;

    if (in->request.kind == REQUEST_ACTION && in->request.action == ACTION_LOCK &&
        out.reply.result == CUDA_RESULT_SUCCESS) {
        note_lock_event(in, LOCK_GRANTED);
        if (!is_heard)
            note_lock_event(in, LOCK_UNWANTED);
    }
}

static void load_driver(const char *stand_in)
{
    g_autofree char *library = stand_in ? g_build_filename(stand_in, DRIVER_SONAME, NULL) : NULL;
    nvml_library = stand_in ? g_build_filename(stand_in, "nvml.so", NULL) : NULL;

    g_autoptr(GError) error = NULL;
    facts.loaded = driver_load(library, &error);
    facts.has_checkpoint_api = facts.loaded && driver_has_checkpoint_api(&error);
    if (facts.loaded)
        driver.cuDriverGetVersion(&facts.cuda_version);
    g_strlcpy(facts.version, driver.version, sizeof facts.version);
    g_strlcpy(facts.problem, error ? error->message : "", sizeof facts.problem);
}

/*
 * The helper may outlive the command. So it leaves the terminal's session, which Ctrl-C reaches,
 * and closes the command's output, whose reader would wait for it.
 */
static void detach(int socket)
{
    setsid();
    prctl(PR_SET_NAME, HELPER_NAME);
    signal(SIGPIPE, SIG_IGN);
    dup2(socket, SOCKET_FD);
    int null = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(null, fd);
    closefrom(SOCKET_FD + 1);
}

/* A command that ends with replies unread causes one ECONNRESET, ahead of its last messages. */
static bool receive_message(struct request_message *message)
{
    ssize_t size;
    do
        size = recv(SOCKET_FD, message, sizeof *message, 0);
    while (size < 0 && (errno == EINTR || errno == ECONNRESET));
    return size > 0;
}

/* CRIU outlives a command that is killed, and may still be adding files. */
static void remove_folder(void *folder)
{
    for (int i = 0; i < REMOVAL_TRIES && access(folder, F_OK) == 0; i++)
        scratch_remove(folder);
    g_free(folder);
}

static _Noreturn void serve(const char *stand_in)
{
    load_driver(stand_in);
    GThreadPool *threads = g_thread_pool_new(answer, NULL, -1, FALSE, NULL);
    struct request_message message;
    GSList *folders = NULL;
    while (receive_message(&message)) {
        if (message.kind == MESSAGE_REMOVE_AT_END)
            folders = g_slist_prepend(folders, g_strdup(message.folder));
        else
            g_thread_pool_push(threads, g_memdup2(&message, sizeof message), NULL);
    }
    g_slist_free_full(folders, remove_folder);
    g_thread_pool_free(threads, FALSE, TRUE);
    _exit(0);
}

struct helper *helper_start(const char *stand_in, GError **error)
{
    int ends[2];
    pid_t child = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (child < 0) {
        (void)fail(error, "cannot start a process to call the driver: %s", g_strerror(errno));
        return NULL;
    }
    if (child == 0) {
        detach(ends[1]);
        serve(stand_in);
    }
    close(ends[1]);

    struct helper *helper = g_new0(struct helper, 1);
    helper->socket = ends[0];
    helper->replies = g_ptr_array_new_with_free_func(g_free);
    return helper;
}

void helper_stop(struct helper *helper)
{
    close(helper->socket);
    g_ptr_array_unref(helper->replies);
    g_free(helper);
}

static void send_message(struct helper *helper, const struct request_message *message)
{
    if (TEMP_FAILURE_RETRY(send(helper->socket, message, sizeof *message, MSG_NOSIGNAL)) < 0)
        helper->has_died = true;
}

const struct reply *helper_send(struct helper *helper, const struct request *request)
{
    struct request_message message = {.id = helper->replies->len, .request = *request};
    struct reply *reply = g_new0(struct reply, 1);
    g_ptr_array_add(helper->replies, reply);
    send_message(helper, &message);
    return reply;
}

void helper_cancel_lock(struct helper *helper, const struct reply *reply, pid_t pid)
{
    struct request_message message = {.kind = MESSAGE_CANCEL_LOCK, .request.pid = pid};
    if (g_ptr_array_find(helper->replies, reply, &message.id))
        send_message(helper, &message);
}

void helper_remove_at_end(struct helper *helper, const char *folder)
{
    struct request_message message = {.kind = MESSAGE_REMOVE_AT_END};
    if (g_strlcpy(message.folder, folder, sizeof message.folder) < sizeof message.folder)
        send_message(helper, &message);
}

static void receive(struct helper *helper)
{
    struct reply_message message;
    if (TEMP_FAILURE_RETRY(recv(helper->socket, &message, sizeof message, 0)) == sizeof message)
        *(struct reply *)helper->replies->pdata[message.id] = message.reply;
    else
        helper->has_died = true;
}

bool helper_wait(struct helper *helper, const struct reply *reply, int64_t timeout_ns)
{
    int64_t deadline = monotonic_ns() + timeout_ns;
    struct pollfd readable = {.fd = helper->socket, .events = POLLIN};
    while (!reply->arrived && !helper->has_died) {
        int64_t left_ms = MAX(deadline - monotonic_ns(), 0) / NS_PER_MS;
        int ready = poll(&readable, 1, MIN(left_ms, G_MAXINT));
        if (ready == 0)
            break;
        if (ready > 0)
            receive(helper);
    }
    return reply->arrived;
}

const struct reply *helper_ask(struct helper *helper, const struct request *request,
                               int64_t timeout_ns)
{
    const struct reply *reply = helper_send(helper, request);
    return helper_wait(helper, reply, timeout_ns) ? reply : NULL;
}

bool helper_has_died(const struct helper *helper)
{
    return helper->has_died;
}
