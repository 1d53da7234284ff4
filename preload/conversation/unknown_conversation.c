/* With a driver that talks in another way no operation is seen, but its staging buffer still is. */
#include <sys/prctl.h>

#include "common/cuda_checkpoint.h"
#include "common/warn.h"
#include "preload/base/keep_errno.h"
#include "preload/base/mapping.h"
#include "preload/boost/boost.h"
#include "preload/conversation/conversation.h"
#include "preload/operation/driver.h"
#include "tracepoints/sink.h"

static bool is_checkpoint_thread(void)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return is_checkpoint_thread_name(name);
}

void unknown_conversation_heard(void)
{
    if (sink_needs_loading() && is_checkpoint_thread())
        sink_load();
}

static bool begin(const struct mapping *mapping, struct event_origin *origin)
{
    if (!is_checkpoint_thread())
        return false;
    struct event boost = {.id = EVENT_BOOST};
    bool boost_was_wanted = boost_stay_out(driver_version(), &boost.boost);
    /* The process is locked by now, and a thread that waits for it may hold the loader's lock. */
    if (sink_needs_loading()) {
        warn_once("driver '%s' checkpoints in an unknown way; CKSCOPE_SPOOL=DIR traces some of it",
                  driver_version());
        return false;
    }
    if (!sink_open(driver_version(), origin))
        return false;
    if (boost_was_wanted)
        sink_emit_from(*origin, DEPTH_INSTANT, boost);
    sink_emit_from(*origin, DEPTH_CALL, mapping_begin_event(CALL_MMAP, mapping, true));
    return true;
}

void *unknown_conversation_map(const struct mapping *mapping)
{
    struct event_origin origin;
    bool is_traced;
    KEEPING_ERRNO(is_traced = begin(mapping, &origin));
    void *address = mapping_make(mapping);
    if (is_traced)
        KEEPING_ERRNO(sink_emit_from(origin, DEPTH_CALL, mapping_end_event(CALL_MMAP, address)),
                      sink_close());
    return address;
}
