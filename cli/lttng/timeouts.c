#include "cli/lttng/timeouts.h"

#include <errno.h>
#include <lttng/lttng.h>
#include <pthread.h>

#include "common/clock.h"

#define POLL_US 5000

struct question {
    bool (*request)(void *data, GError **error);
    void *data;
    bool succeeded;
    GError *error;
};

static void *ask(void *argument)
{
    struct question *question = argument;
    question->succeeded = question->request(question->data, &question->error);
    return NULL;
}

static bool give_up(GError **error)
{
    return fail(error, "LTTng's session daemon does not answer; restart it");
}

bool ask_daemon(bool (*request)(void *data, GError **error), void *data, int seconds,
                GError **error)
{
    static struct question question;
    static bool abandoned;
    if (abandoned)
        return give_up(error);

    question = (struct question){.request = request, .data = data};
    pthread_t thread;
    int cause = pthread_create(&thread, NULL, ask, &question);
    if (cause != 0)
        return fail(error, "a thread cannot be started (%s); raise the limit", g_strerror(cause));

    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += seconds;
    abandoned = pthread_timedjoin_np(thread, NULL, &deadline) == ETIMEDOUT;
    if (abandoned)
        return give_up(error);
    if (!question.succeeded)
        g_propagate_error(error, question.error);
    return question.succeeded;
}

bool wait_until(bool (*condition)(void *data), void *data, int seconds)
{
    int64_t deadline = monotonic_ns() + seconds * NS_PER_S;
    while (!condition(data)) {
        if (monotonic_ns() > deadline)
            return false;
        g_usleep(POLL_US);
    }
    return true;
}

bool check_lttng(int result, const char *what, GError **error)
{
    return result >= 0 || fail(error, "LTTng cannot %s (%s); check it with 'lttng list'", what,
                               lttng_strerror(result));
}
