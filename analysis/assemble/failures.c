#include "analysis/assemble/failures.h"

#include <errno.h>

#define SORTS_MAX 256
#define RM_STATUS_NOT_SUPPORTED 0x56

static bool has_sort(const GArray *failures, const struct call *call)
{
    for (unsigned i = 0; i < failures->len; i++) {
        const struct call *other = &g_array_index(failures, struct call, i);
        if (other->kind == call->kind && other->subject == call->subject &&
            other->error == call->error && other->status == call->status &&
            other->path == call->path)
            return true;
    }
    return false;
}

void failures_note(GArray *failures, const struct call *call)
{
    bool is_retried = call->error == EINTR || call->error == EAGAIN;
    if (call_failed(call) && !is_retried && failures->len < SORTS_MAX && !has_sort(failures, call))
        g_array_append_vals(failures, call, 1);
}

static bool may_be_a_question(const struct call *call)
{
    return call->error == ENOENT || call->status == RM_STATUS_NOT_SUPPORTED;
}

const struct call *failures_pick(const GArray *failures, const GArray *harmless)
{
    const struct call *last_resort = NULL;
    for (unsigned i = 0; i < failures->len; i++) {
        const struct call *call = &g_array_index(failures, struct call, i);
        if (has_sort(harmless, call))
            continue;
        if (!may_be_a_question(call))
            return call;
        if (!last_resort)
            last_resort = call;
    }
    return last_resort;
}
