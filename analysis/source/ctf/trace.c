/*
 * On damaged input Babeltrace may abort, spin or allocate without end, and no check beforehand can
 * rule that out. So it runs in a child process, under limits, and sends the events through a pipe
 * as spool records. That also lets it decode on one core while the timeline is built on another.
 */
#include "analysis/source/ctf/trace.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/source/ctf/babeltrace.h"
#include "analysis/source/ctf/chunk.h"
#include "analysis/source/record.h"
#include "common/units.h"

/* CPU time, not wall time, so that a slow disk or a busy machine is not taken for a hang. */
#define STALL_CPU_SECONDS 10
#define BATCHES_PER_HEARTBEAT 256
#define EVENT_BYTES_MIN 4 /* LTTng's compact header */
#define CHILD_MEMORY_BYTES (2 * GIB)
#define PIPE_BUFFER_BYTES (64 * KIB)
#define PIPE_CAPACITY_BYTES MIB

/* Records of our own. Their ids count down from the top, as those of events count up. */
enum note {
    NOTE_DONE = UINT16_MAX,
    NOTE_FAILED = UINT16_MAX - 1, /* with the message */
    NOTE_LOSSES = UINT16_MAX - 2, /* with a struct losses */
    NOTE_BROKEN_STREAM = UINT16_MAX - 3,
    NOTE_PLAIN_EVENT = UINT16_MAX - 4, /* with the filled part of a struct event, as it lies */
};

struct trace {
    const char *name;
    GPtrArray *folders;
    uint64_t bytes;
};

struct child {
    FILE *pipe;
    uint64_t batches;
    uint64_t batches_max;
};

static void send_note(const struct child *child, enum note note, const void *body, size_t size)
{
    size = MIN(size, SPOOL_RECORD_MAX - sizeof(struct spool_record_head));
    struct spool_record_head head = {.size = sizeof head + size, .id = note};
    fwrite(&head, sizeof head, 1, child->pipe);
    fwrite(body, 1, size, child->pipe);
}

static void send_event(void *context, const struct event *event, int64_t unix_ns)
{
    const struct child *child = context;
    size_t size = event_plain_size(event->id);
    if (!size) {
        char record[SPOOL_RECORD_MAX];
        fwrite(record, 1, spool_encode(event, unix_ns, record), child->pipe);
        return;
    }
    struct {
        struct spool_record_head head;
        struct event event;
    } __attribute__((packed)) note = {{sizeof note.head + size, NOTE_PLAIN_EVENT, unix_ns}, *event};
    fwrite_unlocked(&note, 1, note.head.size, child->pipe);
}

static void send_losses(void *child, struct losses losses)
{
    send_note(child, NOTE_LOSSES, &losses, sizeof losses);
}

static void send_broken_stream(void *child)
{
    if (errno == ENOMEM) /* the stream could not be mapped, and may well be sound */
        _exit(STATUS_FAILED);
    send_note(child, NOTE_BROKEN_STREAM, "", 0);
}

/* Puts off the SIGPROF that ends a child which no longer gets anywhere. */
static void heartbeat(void *context)
{
    struct child *child = context;
    if (child->batches > child->batches_max)
        abort();
    if (child->batches++ % BATCHES_PER_HEARTBEAT == 0)
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = STALL_CPU_SECONDS}, NULL);
}

static void confine_child(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    if (!dlsym(RTLD_DEFAULT, "__asan_init")) /* its shadow memory would count as data */
        setrlimit(RLIMIT_DATA, &(struct rlimit){CHILD_MEMORY_BYTES, CHILD_MEMORY_BYTES});

    /* Babeltrace holds a file open for each CPU and channel. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    /* Babeltrace's parser and assertions print at any log level. */
    int null = open("/dev/null", O_WRONLY);
    dup2(null, STDOUT_FILENO);
    dup2(null, STDERR_FILENO);

    signal(SIGPROF, SIG_DFL);
}

static G_NORETURN void run_child(int fd, const struct trace *trace)
{
    static char buffer[PIPE_BUFFER_BYTES];
    FILE *pipe = fdopen(fd, "wb");
    if (!pipe)
        _exit(STATUS_FAILED);
    setvbuf(pipe, buffer, _IOFBF, sizeof buffer);
    confine_child();

    /* Metadata can declare events that take no room, of which any stream holds infinitely many. */
    struct child child = {.pipe = pipe, .batches_max = trace->bytes / EVENT_BYTES_MIN};
    heartbeat(&child);

    struct babeltrace_listener listener = {send_event, send_losses, send_broken_stream, heartbeat,
                                           &child};
    GError *error = NULL;
    errno = 0;
    if (babeltrace_read(trace->folders, trace->name, &listener, &error))
        send_note(&child, NOTE_DONE, "", 0);
    else if (errno == ENOMEM)
        _exit(STATUS_FAILED);
    else
        send_note(&child, NOTE_FAILED, error->message, strlen(error->message));
    fflush(pipe);
    _exit(STATUS_DONE);
}

struct outcome {
    bool done;
    unsigned broken_streams;
};

static bool take_record(const struct record *record, struct reader *reader, struct outcome *outcome,
                        GError **error)
{
    struct event event;
    struct losses losses;
    switch (record->head.id) {
    case NOTE_PLAIN_EVENT:
        /* A fixed size is faster. What follows the event's own fields is never looked at. */
        memcpy(&event, record->fields, sizeof event);
        return reader_deliver(reader, &event, record->head.time_ns, error);
    case NOTE_DONE:
        outcome->done = true;
        return true;
    case NOTE_FAILED:
        return fail(error, "%.*s", (int)(record->head.size - sizeof *record), record->fields);
    case NOTE_LOSSES:
        memcpy(&losses, record->fields, sizeof losses);
        /* A counter that went backwards wraps around, and says only that something is wrong. */
        reader->source.losses.events += losses.events <= UINT32_MAX ? losses.events : 1;
        reader->source.losses.gaps += losses.gaps <= UINT32_MAX ? losses.gaps : 1;
        return true;
    case NOTE_BROKEN_STREAM:
        outcome->broken_streams++;
        return true;
    default:
        return !record_decode(record, &event) ||
               reader_deliver(reader, &event, record->head.time_ns, error);
    }
}

/* Takes each record where it lies, which spares two calls to stdio for each event. */
static bool receive(int fd, struct reader *reader, struct outcome *outcome, GError **error)
{
    char buffer[PIPE_BUFFER_BYTES + sizeof(struct event)]; /* take_record() copies a whole one */
    for (size_t left = 0;;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer + left, PIPE_BUFFER_BYTES - left));
        if (got <= 0)
            return true;
        left += got;

        const char *at = buffer;
        for (const struct record *record; (record = record_at(at, left));) {
            if (!take_record(record, reader, outcome, error))
                return false;
            at += record->head.size;
            left -= record->head.size;
        }
        memmove(buffer, at, left);
    }
}

/* Whether the OOM killer or the user's limit ended the child. Only damage reaches our own limit. */
static bool was_starved(int status)
{
    struct rlimit all, data;
    getrlimit(RLIMIT_AS, &all);
    getrlimit(RLIMIT_DATA, &data);
    if (WIFSIGNALED(status))
        return WTERMSIG(status) == SIGKILL;
    return WEXITSTATUS(status) == STATUS_FAILED &&
           MIN(all.rlim_cur, data.rlim_cur) < CHILD_MEMORY_BYTES;
}

static bool read_in_child(const struct trace *trace, struct reader *reader, struct outcome *outcome,
                          GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail(error, "cannot make a pipe: %s", g_strerror(errno));
    fcntl(ends[1], F_SETPIPE_SZ, (int)PIPE_CAPACITY_BYTES); /* fewer turns, where it is allowed */

    pid_t child = fork();
    if (child == 0) {
        close(ends[0]);
        run_child(ends[1], trace);
    }
    int fork_error = errno;
    close(ends[1]);
    if (child < 0) {
        close(ends[0]);
        return fail(error, "cannot start the trace reader: %s", g_strerror(fork_error));
    }

    bool received = receive(ends[0], reader, outcome, error);
    close(ends[0]);
    if (!received)
        kill(child, SIGKILL);
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (received && was_starved(status))
        return fail(error, "out of memory while reading %s; raise the limit", trace->name);
    return received;
}

bool ctf_read(const GPtrArray *chunks, struct reader *reader, GError **error)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new();
    const char *name = ((const struct ctf_chunk *)chunks->pdata[0])->folder;
    struct trace trace = {name, folders, ctf_chunks_bytes(chunks)};
    unsigned cuts = 0;
    for (unsigned i = 0; i < chunks->len; i++) {
        const char *folder = ctf_chunk_readable_folder(chunks->pdata[i], error);
        if (!folder)
            return false;
        g_ptr_array_add(folders, (char *)folder);
        cuts += ctf_chunk_report_cuts(chunks->pdata[i], reader->warnings);
    }

    struct outcome outcome = {0};
    if (!read_in_child(&trace, reader, &outcome, error))
        return false;
    if (!outcome.done && !reader->source.fresh_events && !reader->source.repeated_events)
        return fail(error, "cannot read %s: it is so damaged that Babeltrace gave up", name);

    /* A stream that was cut usually breaks off in mid-event, and is not counted again for that. */
    unsigned breaks = outcome.broken_streams + !outcome.done;
    if (breaks > cuts)
        add_warning(reader->warnings,
                    "a stream in %s is damaged or does not fit its metadata: some events are lost",
                    name);
    reader->source.losses.gaps += MAX(breaks, cuts);
    return true;
}
