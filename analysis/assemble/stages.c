#include "analysis/assemble/stages.h"

#include "common/units.h"
#include "tracepoints/stage_names.h"

/* A shorter gap is only the time between two events, and goes to the stage beside it. */
#define SHORTEST_GAP_NS NS_PER_MS

static struct stage *stage_at(const GArray *stages, unsigned index)
{
    return &g_array_index(stages, struct stage, index);
}

void stages_begin(struct transition *transition, const char *name, int64_t start_ns)
{
    g_array_append_vals(transition->stages, &(struct stage){.name = name, .start_ns = start_ns}, 1);
}

struct stage *stages_last(const struct transition *transition)
{
    return stage_at(transition->stages, transition->stages->len - 1);
}

static bool is_short_gap(const struct stage *stage, int64_t end_ns)
{
    return g_str_equal(stage->name, STAGE_OTHER) && end_ns - stage->start_ns < SHORTEST_GAP_NS;
}

void stages_tile(struct transition *transition)
{
    GArray *stages = transition->stages;
    int64_t end_ns = transition_end_ns(transition);
    /* An unfinished transition ends with its last event, which may be the begin of a stage. */
    int64_t latest_start_ns = end_ns - (transition->status != OPERATION_UNFINISHED);
    for (unsigned i = stages->len; i-- > 0;) {
        struct stage *stage = stage_at(stages, i);
        if (stages->len > 1 && (stage->start_ns > latest_start_ns || is_short_gap(stage, end_ns))) {
            g_array_remove_index(stages, i);
        } else {
            stage->duration_ns = end_ns - stage->start_ns;
            end_ns = latest_start_ns = stage->start_ns;
        }
    }
    struct stage *first = stage_at(stages, 0);
    first->duration_ns += first->start_ns - transition->start_ns;
    first->start_ns = transition->start_ns;
}

/* The checkpointer's own time before an operation: mostly that of starting cuda-checkpoint. */
static const char *wait_name(const struct stage *around)
{
    return g_str_has_prefix(around->name, "criu_") ? STAGE_CRIU_PLUGIN : STAGE_CALLER;
}

/* Splits `whole` at the operations, from `*next` on, that begin in it. Its rest keeps its name. */
static void split_stage(struct transition *transition, struct stage whole, unsigned *next)
{
    static const char *const names[] = {
        [ACTION_LOCK] = STAGE_LOCK,           [ACTION_CHECKPOINT] = STAGE_GPU_CHECKPOINT,
        [ACTION_RESTORE] = STAGE_GPU_RESTORE, [ACTION_UNLOCK] = STAGE_UNLOCK,
        [ACTION_QUERY] = STAGE_CALLER,
    };
    int64_t now_ns = whole.start_ns;
    int64_t end_ns = whole.start_ns + whole.duration_ns;
    const char *open = NULL;
    for (; *next < transition->operations->len; ++*next) {
        const struct operation *operation = transition->operations->pdata[*next];
        int64_t done_ns = MIN(operation_end_ns(operation), end_ns);
        if (operation->start_ns >= end_ns)
            break;
        if (done_ns <= now_ns)
            continue;
        if (operation->start_ns > now_ns)
            stages_begin(transition, open = wait_name(&whole), now_ns);
        if (open != names[operation->action])
            stages_begin(transition, open = names[operation->action],
                         MAX(operation->start_ns, now_ns));
        now_ns = done_ns;
    }
    if (!open || now_ns < end_ns) {
        stages_begin(transition, whole.name, now_ns);
        stages_last(transition)->bytes = whole.bytes;
    }
}

void stages_add_operations(struct transition *transition)
{
    g_autoptr(GArray) marked = g_array_copy(transition->stages);
    g_array_set_size(transition->stages, 0);
    unsigned next = 0;
    for (unsigned i = 0; i < marked->len; i++)
        split_stage(transition, *stage_at(marked, i), &next);
    stages_tile(transition);
}

void stages_count_bytes(struct transition *transition)
{
    unsigned next = 0;
    for (unsigned i = 0; i < transition->stages->len; i++) {
        struct stage *stage = stage_at(transition->stages, i);
        uint64_t copied = 0;
        for (; next < transition->operations->len; next++) {
            const struct operation *operation = transition->operations->pdata[next];
            if (operation->start_ns >= stage->start_ns + stage->duration_ns)
                break;
            copied += operation->bytes;
        }
        if (!stage->bytes)
            stage->bytes = copied;
    }
}
