#include "control/registry/crew.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/host.h"
#include "common/sysfile.h"
#include "control/files/parallel.h"

/* An optional transfer must receive this much in each such time, while it uses the network. */
#define LEAST_PROGRESS_MIB 100
#define PATIENCE_S 10
#define TOO_SLOW                                                                                   \
    "it received less than " G_STRINGIFY(LEAST_PROGRESS_MIB) " MiB in " G_STRINGIFY(PATIENCE_S) " s"

static struct {
    struct transfer transfer;
    struct transfer_state *state;
    uint64_t bytes_before_stage;
    _Atomic uint64_t thread_ns, cpu_ns, disk_ns;
} the;

static __thread struct {
    int schedule; /* its schedstat; 0 unless it is timed */
    int64_t blocked_before_disk_ns;
} this_thread;

static _Noreturn void fail_with(enum transfer_fault fault, const char *failure)
{
    static atomic_bool is_ending;
    while (atomic_exchange(&is_ending, true))
        pause();
    the.state->fault = fault;
    /* NOLINTNEXTLINE(bugprone-signal-handler): it only copies bytes. */
    g_strlcpy(the.state->failure, failure, sizeof the.state->failure);
    the.state->has_failed = true;
    _exit(0);
}

void crew_fail(const GError *failure)
{
    signal(SIGALRM, SIG_IGN);
    fail_with(failure->domain == TRANSFER_ERROR ? failure->code : 0, failure->message);
}

static void give_up(int number G_GNUC_UNUSED)
{
    fail_with(0, TOO_SLOW);
}

void crew_watch_network(bool is_used)
{
    alarm(is_used && the.transfer.request.is_optional ? PATIENCE_S : 0);
}

void crew_begin(const struct transfer *transfer)
{
    the.transfer = *transfer;
    the.state = transfer->state;
    signal(SIGALRM, give_up);
}

/* A stage's bytes are those on the network, or else those that it has worked on. */
static void tell(const char *next_stage)
{
    uint64_t traffic = the.state->sent_bytes + the.state->received_bytes;
    struct transfer_news news = {.bytes =
                                     traffic - the.bytes_before_stage ?: the.state->done_bytes};
    g_strlcpy(news.stage, next_stage, sizeof news.stage);
    (void)!write(the.transfer.news, &news, sizeof news);
}

void crew_stage(const char *name, uint64_t total_bytes)
{
    tell(name);
    the.bytes_before_stage = the.state->sent_bytes + the.state->received_bytes;
    the.state->done_bytes = 0;
    the.state->total_bytes = total_bytes;
}

void crew_count_done(uint64_t bytes)
{
    the.state->done_bytes += bytes;
}

void crew_count_traffic(uint64_t sent_bytes, uint64_t received_bytes)
{
    uint64_t step = LEAST_PROGRESS_MIB * MIB;
    uint64_t before = atomic_fetch_add(&the.state->received_bytes, received_bytes);
    the.state->sent_bytes += sent_bytes;
    if ((before + received_bytes) / step > before / step)
        crew_watch_network(true);
}

void crew_tell_usable(void)
{
    the.state->is_usable = true;
    tell("");
}

void crew_succeed(const char *digest, uint64_t data_bytes, uint64_t reused_bytes)
{
    struct event_transfer *figures = &the.state->figures;
    crew_watch_network(false);
    figures->data_bytes = data_bytes;
    figures->reused_bytes = reused_bytes;
    figures->cpu_ns = the.cpu_ns;
    figures->disk_ns = the.disk_ns;
    figures->network_ns = the.thread_ns - at_most(the.cpu_ns + the.disk_ns, the.thread_ns);
    g_strlcpy(the.state->digest, digest, sizeof the.state->digest);
    crew_tell_usable();
    the.state->is_whole = true;
    _exit(0);
}

/* On a core, or in the queue for one: the second number of schedstat. */
static int64_t runnable_ns(void)
{
    char text[96] = "";
    (void)!pread(this_thread.schedule, text, sizeof text - 1, 0);
    const char *queued = strchr(text, ' ');
    return clock_ns(CLOCK_THREAD_CPUTIME_ID) + (queued ? sysfile_number(queued + 1) : 0);
}

/* A clock that runs only while the thread is blocked. */
static int64_t blocked_ns(void)
{
    int64_t busy_ns = runnable_ns();
    return monotonic_ns() - busy_ns;
}

void crew_enter_disk(void)
{
    if (this_thread.schedule)
        this_thread.blocked_before_disk_ns = blocked_ns();
}

/* A thread that is preempted between its two readings errs either way, which the sum evens out. */
void crew_leave_disk(void)
{
    if (this_thread.schedule)
        the.disk_ns += blocked_ns() - this_thread.blocked_before_disk_ns;
}

struct work {
    crew_task *task;
    void *data;
    size_t count;
    bool is_timed;
    atomic_size_t next;
};

static void *take_tasks(void *data)
{
    struct work *work = data;
    if (work->is_timed)
        this_thread.schedule = open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
    int64_t began_ns = monotonic_ns(), runnable_before_ns = work->is_timed ? runnable_ns() : 0;
    GError *failure = NULL;
    for (size_t number; (number = work->next++) < work->count;)
        if (!work->task(number, work->data, &failure))
            crew_fail(failure);
    if (work->is_timed) {
        the.cpu_ns += runnable_ns() - runnable_before_ns;
        the.thread_ns += monotonic_ns() - began_ns;
        close(this_thread.schedule);
        this_thread.schedule = 0;
    }
    return NULL;
}

static void run(struct work *work, unsigned threads)
{
    if (work->count)
        parallel_threads(MIN(work->count, threads), take_tasks, work);
}

void crew_run(size_t count, unsigned threads, crew_task *task, void *data)
{
    run(&(struct work){task, data, count, .is_timed = false}, threads);
}

void crew_run_timed(size_t count, unsigned threads, crew_task *task, void *data)
{
    int64_t began_ns = monotonic_ns();
    run(&(struct work){task, data, count, .is_timed = true}, threads);
    the.state->figures.duration_ns = monotonic_ns() - began_ns;
    the.disk_ns = MAX((int64_t)the.disk_ns, 0);
}

unsigned crew_cores(void)
{
    return MAX(host_allowed_cpus(), 1);
}
