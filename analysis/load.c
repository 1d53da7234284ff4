#include "analysis/load.h"

#include "analysis/build/builder.h"
#include "analysis/build/symbols.h"
#include "analysis/source/folder.h"

static bool has_operations(const struct timeline *timeline, const char *folder, GError **error)
{
    if (timeline->operations->len)
        return true;
    const char *reason = "nothing was checkpointed while it was recorded";
    if (timeline->warnings->len)
        reason = timeline->warnings->pdata[0];
    else if (timeline->lost_events)
        reason = "their events were lost; give the session larger buffers";
    return fail(error, "the trace in %s has no lock, checkpoint, restore or unlock: %s", folder,
                reason);
}

struct timeline *timeline_load(const char *folder, enum load_detail detail, GError **error)
{
    g_autoptr(Timeline) timeline = timeline_new();
    struct builder *builder = builder_new(timeline, detail);
    struct reading reading = {
        .handle = builder_take, .context = builder, .warnings = timeline->warnings};
    bool read = read_folder(folder, &reading, error);
    if (read)
        builder_finish(builder);
    builder_free(builder);

    timeline->lost_events = reading.losses.events + reading.losses.gaps;
    timeline->more_may_be_lost = reading.losses.gaps > 0;
    if (!read || !has_operations(timeline, folder, error))
        return NULL;
    symbols_resolve(timeline);
    return g_steal_pointer(&timeline);
}
