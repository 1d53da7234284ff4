#include "preload/store/outcome.h"

#include <inttypes.h>
#include <unistd.h>

#include "common/warn.h"
#include "preload/store/store.h"

#define BYTES_PER_MB 1000000

static store_listener *listener;

void store_listen(store_listener *new_listener)
{
    listener = new_listener;
}

struct event_store outcome_of(const struct stored_buffer *buffer)
{
    struct event_store outcome = buffer->open.facts;
    outcome.state = buffer->problem ? STORE_IN_MEMORY : STORE_STORED;
    outcome.problem = buffer->problem;
    outcome.error = buffer->error;
    outcome.bytes = buffer->length;
    outcome.path = buffer->has_file ? buffer->receipt->path : buffer->context->settings->store;
    if (!buffer->has_file) {
        outcome.written_bytes = outcome.zero_bytes = 0;
        outcome.memory_bytes = buffer->problem ? buffer->length : 0;
        return outcome;
    }
    outcome.memory_bytes = stored_memory_bytes(buffer);
    return outcome;
}

void outcome_tell(const struct event_store *outcome)
{
    if (listener)
        listener(outcome);
}

static const char *cause_of(const struct event_store *outcome)
{
    switch (outcome->problem) {
    case STORE_MISSING:
        return "the file is missing";
    case STORE_SHORT:
        return "the file is shorter than it was written";
    case STORE_OTHER_CHECKPOINT:
        return "the file is of another checkpoint";
    case STORE_DAMAGED_INDEX:
        return "its header or index is damaged";
    case STORE_DAMAGED_DATA:
        return "a block does not match its hash";
    case STORE_PULL_STOPPED:
        return "its pull has stopped short";
    case STORE_PINNED_LOST:
        return "the GPU's view of the driver's pinned buffer could not be put back";
    default:
        return errno_text(outcome->error);
    }
}

void outcome_warn(const struct event_store *outcome)
{
    const char *cause = cause_of(outcome);
    if (outcome->problem == STORE_LOST)
        warn_line("the GPU's state is lost, as neither %s nor memory could hold it: %s; start the "
                  "server anew",
                  outcome->path, cause);
    else if (outcome->state == STORE_REFUSED)
        warn_line("refusing to restore from %s: %s; the process stays checkpointed, so mend that "
                  "and restore again",
                  outcome->path, cause);
    else
        warn_line("cannot store the checkpoint in %s: %s; %" PRIu64 " MB stay in memory",
                  outcome->path, cause,
                  round_up(outcome->memory_bytes, BYTES_PER_MB) / BYTES_PER_MB);
}

void outcome_end_host(const struct stored_buffer *buffer, enum store_problem problem)
{
    struct event_store outcome = outcome_of(buffer);
    if (outcome.problem != STORE_LOST) /* a loss has noted its own error */
        outcome.error = problem == STORE_DAMAGED_DATA || problem == STORE_PINNED_LOST
                            ? 0
                            : buffer->open.facts.error;
    bool is_missing = problem == STORE_DAMAGED_DATA && buffer->open.is_arriving;
    outcome.problem = is_missing ? STORE_PULL_STOPPED : problem;
    outcome_tell(&outcome);
    warn_line("ending the process, so that it does not run on wrong bytes from %s: %s",
              outcome.path, cause_of(&outcome));
    _exit(STORE_ENDING_STATUS); /* not SIGKILL, which a container's first process would survive */
}
