#include "analysis/assemble/steps.h"

enum harm {
    HARM_NONE,
    HARM_IN_MEMORY,
    HARM_REFUSED,
    HARM_DATA_LOST,
};

static enum harm harm_of(const struct event_store *file)
{
    if (file->state == STORE_REFUSED)
        return HARM_REFUSED;
    if (file->problem == STORE_DAMAGED_DATA || file->problem == STORE_UNREADABLE_DATA ||
        file->problem == STORE_LOST || file->problem == STORE_PINNED_LOST ||
        file->problem == STORE_PULL_STOPPED)
        return HARM_DATA_LOST;
    return file->state == STORE_IN_MEMORY ? HARM_IN_MEMORY : HARM_NONE;
}

void operation_add_store_file(struct operation *operation, const struct event_store *file)
{
    g_array_append_vals(operation->store_files, file, 1);
    struct event_store *sum = operation->store;
    if (!sum) {
        operation->store = g_memdup2(file, sizeof *file);
        return;
    }

    if (harm_of(file) > harm_of(sum)) {
        sum->path = file->path;
        sum->state = file->state;
        sum->problem = file->problem;
        sum->error = file->error;
    }
    if (sum->access == STORE_NOT_OPENED)
        sum->access = file->access;
    sum->reused &= file->reused;
    sum->bytes += file->bytes;
    sum->written_bytes += file->written_bytes;
    sum->read_bytes += file->read_bytes;
    sum->zero_bytes += file->zero_bytes;
    sum->memory_bytes += file->memory_bytes;
    sum->huge_bytes += file->huge_bytes;
    sum->open_ns += file->open_ns;
    sum->wait_ns += file->wait_ns;
    sum->close_ns += file->close_ns;
    sum->zero_ns += file->zero_ns;
    sum->unsent_bytes += file->unsent_bytes;
}
