#include "analysis/assemble/command_side.h"

#include "analysis/assemble/stages.h"
#include "tracepoints/stage_names.h"

struct command_side *command_side_new(struct timeline *timeline, uint64_t op, int64_t unix_ns)
{
    struct command_side *side = g_new0(struct command_side, 1);
    side->ranks = g_array_new(FALSE, FALSE, sizeof(struct event_transition_rank));
    side->transition = timeline_add_transition(timeline);
    side->transition->op = op;
    side->transition->start_ns = unix_ns;
    stages_begin(side->transition, STAGE_OTHER, unix_ns);
    return side;
}

void command_side_free(struct command_side *side)
{
    g_array_unref(side->ranks);
    g_free(side);
}

/* A restore learns its target only at the end, and a command that fails may never. */
static void learn_target(struct transition *transition, int32_t pid, const char *command,
                         uint32_t ranks)
{
    if (pid > 0)
        transition->target.pid = pid;
    if (*command)
        transition->target.command = command;
    if (ranks)
        transition->ranks = ranks;
}

static void begin_transition(struct command_side *side, const struct event_transition_begin *begin)
{
    side->command_known = true;
    side->transition->command = begin->command;
    learn_target(side->transition, begin->target_pid, begin->target_command, begin->ranks);
}

static bool has_stage(const struct transition *transition, const char *name)
{
    for (unsigned i = 0; i < transition->stages->len; i++)
        if (g_str_equal(g_array_index(transition->stages, struct stage, i).name, name))
            return true;
    return false;
}

static void end_transition(struct command_side *side, const struct event_transition_end *end)
{
    side->command_known = true;
    side->transition->command = end->command;
    side->transition->status = end->status == TRANSITION_OK ? OPERATION_OK : OPERATION_FAILED;
    side->transition->cause = end->cause;
    side->transition->ready = has_stage(side->transition, STAGE_READY);
    learn_target(side->transition, end->target_pid, end->target_command, end->ranks);
}

static const char *stage_name(const char *name)
{
    return *name ? name : STAGE_OTHER;
}

static void end_stage(struct transition *transition, const struct event_stage_end *end,
                      int64_t unix_ns)
{
    struct stage *open = stages_last(transition);
    if (g_str_equal(open->name, STAGE_OTHER)) /* its begin was lost */
        open->name = stage_name(end->name);
    if (!g_str_equal(open->name, end->name))
        return;
    open->bytes = end->bytes;
    stages_begin(transition, STAGE_OTHER, unix_ns);
}

/* The times are bounded, against damage. */
static void take_start(struct transition *transition, struct event_started started)
{
    started.duration_ns = MIN(started.duration_ns, INT64_MAX / 2);
    started.ordinary_ns = MIN(started.ordinary_ns, INT64_MAX / 2);
    transition->started = started;
}

static void take_transfer(struct transition *transition, struct event_transfer transfer)
{
    uint64_t *times[] = {&transfer.duration_ns, &transfer.network_ns, &transfer.cpu_ns,
                         &transfer.disk_ns};
    for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
        *times[i] = MIN(*times[i], INT64_MAX / 4);
    transition->transfer = transfer;
    transition->has_transfer = true;
}

void command_side_take(struct command_side *side, const struct event *event, int64_t unix_ns)
{
    struct transition *transition = side->transition;
    if (transition->status != OPERATION_UNFINISHED)
        return;
    transition->duration_ns = unix_ns - transition->start_ns;

    if (event->id == EVENT_TRANSITION_BEGIN)
        begin_transition(side, &event->transition_begin);
    else if (event->id == EVENT_TRANSITION_END)
        end_transition(side, &event->transition_end);
    else if (event->id == EVENT_TRANSITION_RANK)
        g_array_append_val(side->ranks, event->transition_rank);
    else if (event->id == EVENT_STARTED)
        take_start(transition, event->started);
    else if (event->id == EVENT_TRANSFER)
        take_transfer(transition, event->transfer);
    else if (event->id == EVENT_STAGE_BEGIN)
        stages_begin(transition, stage_name(event->stage_begin.name), unix_ns);
    else
        end_stage(transition, &event->stage_end, unix_ns);
}
