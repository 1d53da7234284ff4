/*
 * Each mark comes from a process of its own, and begins a stage. CRIU runs its hooks in this order,
 * and tells nobody of a failure:
 *
 *   dump     pre-dump, [the CUDA plugin locks and checkpoints], post-dump
 *   restore  pre-restore, post-setup-namespaces (if it makes any), post-restore,
 *            [the plugin restores and unlocks], pre-resume, post-resume
 *
 * `start` may come before them, `ready` after them, and marks of any other name in between.
 */
#include "analysis/assemble/stages.h"
#include "analysis/assemble/steps.h"
#include "analysis/source/reader.h"
#include "tracepoints/stage_names.h"

#define MARK_START "start"
#define MARK_READY "ready"

/* A mark goes to one of so many of its machine's latest transitions. */
#define DRAFTS_TRIED 256

enum role {
    ROLE_NONE,
    ROLE_FIRST,
    ROLE_RENAMES, /* it shows that the stage before it was criu_tree, and not criu_memory */
    ROLE_MIDDLE,
    ROLE_LAST,
};

static const struct hook {
    const char *name;
    enum role role;
    enum transition_command command;
    const char *stage; /* that it begins */
} hooks[] = {
    {"pre-dump", ROLE_FIRST, TRANSITION_SNAPSHOT, STAGE_CRIU_DUMP},
    {"post-dump", ROLE_LAST, TRANSITION_SNAPSHOT, STAGE_READY},
    {"pre-restore", ROLE_FIRST, TRANSITION_RESTORE, STAGE_CRIU_MEMORY},
    {"post-setup-namespaces", ROLE_RENAMES, TRANSITION_RESTORE, STAGE_CRIU_MEMORY},
    {"post-restore", ROLE_MIDDLE, TRANSITION_RESTORE, STAGE_CRIU_RESUME},
    {"post-resume", ROLE_LAST, TRANSITION_RESTORE, STAGE_READY},
    {.name = "pre-resume"},
    {.name = "pre-stream"},
    {.name = "network-lock"},
    {.name = "network-unlock"},
    {.name = "setup-namespaces"},
    {.name = "orphan-pts-master"},
    {.name = "status-ready"},
    {.name = "query-ext-files"},
};

/* A transition that later marks may still add to. */
struct draft {
    struct transition *transition;
    bool only_started; /* by `start`, and nothing has yet said what it is */
    bool closed;
    int32_t criu_pid;
    uint64_t criu_pid_ns; /* the CRIUs of replicas have the same pid */
};

static const struct hook *find_hook(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++)
        if (g_str_equal(hooks[i].name, name))
            return &hooks[i];
    return NULL;
}

bool marks_know_name(const char *name)
{
    static const char *const names[] = {MARK_START, MARK_READY, STAGE_NAMES, NULL};
    return find_hook(name) || g_strv_contains(names, name);
}

static struct draft *add_draft(GArray *drafts, struct draft draft)
{
    g_array_append_val(drafts, draft);
    return &g_array_index(drafts, struct draft, drafts->len - 1);
}

static struct draft *begin_draft(struct timeline *timeline, GArray *drafts, const struct side *side)
{
    struct transition *transition = timeline_add_transition(timeline);
    transition->from_marks = true;
    transition->command = TRANSITION_RESUME;
    transition->op = side->op;
    transition->process = side->process;
    transition->start_ns = side->first_ns;
    return add_draft(drafts, (struct draft){transition, .only_started = true});
}

/* The latest that neither its labels nor a pid of it rules out, or NULL. */
static struct draft *find_draft(const GArray *drafts, const struct side *side)
{
    const struct event_mark *mark = side->mark;
    for (unsigned i = drafts->len; i-- > 0 && drafts->len - i <= DRAFTS_TRIED;) {
        struct draft *draft = &g_array_index(drafts, struct draft, i);
        int32_t pid = draft->transition->target.pid;
        const struct process *first = draft->transition->process;
        if ((!*first->labels || !*side->process->labels ||
             first->labels == side->process->labels) &&
            (!mark->criu_pid || !draft->criu_pid ||
             (mark->criu_pid == draft->criu_pid && side->process->pid_ns == draft->criu_pid_ns)) &&
            (mark->target_pid <= 0 || !pid || mark->target_pid == pid))
            return draft;
    }
    return NULL;
}

/* Ends the open stage, and with it the transition so far. */
static void reach(struct transition *transition, const struct side *side)
{
    transition->duration_ns = MAX(transition->duration_ns, side->first_ns - transition->start_ns);
    if (side->mark->target_pid > 0)
        transition->target.pid = side->mark->target_pid;
    if (transition->stages->len)
        stages_last(transition)->bytes = side->mark->bytes;
}

static void take_hook(struct timeline *timeline, GArray *drafts, const struct side *side,
                      const struct hook *hook)
{
    struct draft *draft = find_draft(drafts, side);
    bool continues = draft && draft->transition->from_marks &&
                     draft->transition->status == OPERATION_UNFINISHED &&
                     (draft->only_started ||
                      (hook->role != ROLE_FIRST && draft->transition->command == hook->command));
    if (!continues && hook->role == ROLE_LAST)
        return;
    if (!continues)
        draft = begin_draft(timeline, drafts, side);

    struct transition *transition = draft->transition;
    reach(transition, side);
    if (hook->role == ROLE_RENAMES && !draft->only_started)
        stages_last(transition)->name = STAGE_CRIU_TREE;
    stages_begin(transition, hook->stage, side->first_ns);
    transition->command = hook->command;
    if (hook->role == ROLE_LAST)
        transition->status = OPERATION_OK;
    draft->only_started = false;
    draft->criu_pid = side->mark->criu_pid;
    draft->criu_pid_ns = side->process->pid_ns;
}

static void take_ready(struct draft *draft, const struct side *side)
{
    struct transition *transition = draft->transition;
    if (g_str_equal(stages_last(transition)->name, STAGE_START))
        stages_last(transition)->name = STAGE_READY;
    reach(transition, side);
    transition->status = OPERATION_OK;
    draft->only_started = false;
    transition->ready = draft->closed = true;
}

/* A stage after the end counts only once `ready` has moved the end past it. */
static void take_named_stage(struct transition *transition, const struct side *side)
{
    if (transition->status == OPERATION_UNFINISHED)
        reach(transition, side);
    stages_begin(transition, *side->mark->name ? side->mark->name : STAGE_OTHER, side->first_ns);
}

/* CRIU runs a configured action script under ckscope's own commands too. */
static bool falls_in_command(const GArray *drafts, const struct side *side)
{
    const struct draft *draft = find_draft(drafts, side);
    return draft && !draft->transition->from_marks &&
           side->first_ns <= transition_end_ns(draft->transition);
}

static void take_mark(struct timeline *timeline, GArray *drafts, const struct side *side)
{
    const char *name = side->mark->name;
    const struct hook *hook = find_hook(name);
    struct draft *draft = find_draft(drafts, side);
    if (g_str_equal(name, MARK_START)) {
        struct transition *transition = begin_draft(timeline, drafts, side)->transition;
        reach(transition, side);
        stages_begin(transition, STAGE_START, side->first_ns);
    } else if (hook) {
        if (hook->role != ROLE_NONE)
            take_hook(timeline, drafts, side, hook);
    } else if (!draft) {
        side_warn(timeline, side,
                  "the mark '%s' is in no transition: begin one with `ckscope mark start`", name);
    } else if (!draft->closed && g_str_equal(name, MARK_READY)) {
        take_ready(draft, side);
    } else if (!draft->closed) {
        take_named_stage(draft->transition, side);
    }
}

/* `ready` may also end a resume or a restore of ckscope's that did not wait for an answer. */
static void take_command(GArray *drafts, struct transition *transition)
{
    bool waits = transition->status == OPERATION_OK && transition_starts_server(transition) &&
                 !transition->ready;
    if (waits)
        stages_begin(transition, STAGE_READY, transition_end_ns(transition));
    add_draft(drafts, (struct draft){transition, .closed = !waits});
}

static GArray *drafts_of(GHashTable *machines, const struct side *side)
{
    GArray *drafts = g_hash_table_lookup(machines, side->process->boot_id);
    if (!drafts) {
        drafts = g_array_new(FALSE, FALSE, sizeof(struct draft));
        g_hash_table_insert(machines, (void *)side->process->boot_id, drafts);
    }
    return drafts;
}

static void add_real_transitions(G_GNUC_UNUSED void *boot_id, void *value, void *set)
{
    const GArray *drafts = value;
    for (unsigned i = 0; i < drafts->len; i++) {
        const struct draft *draft = &g_array_index(drafts, struct draft, i);
        if (!draft->only_started)
            g_hash_table_add(set, draft->transition);
    }
}

void marks_assemble(struct timeline *timeline, const GPtrArray *sides)
{
    g_autoptr(GHashTable) machines =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    for (unsigned i = 0; i < sides->len; i++) {
        const struct side *side = sides->pdata[i];
        if (side->command && side->command->transition)
            take_command(drafts_of(machines, side), side->command->transition);
        else if (side->mark && !falls_in_command(drafts_of(machines, side), side))
            take_mark(timeline, drafts_of(machines, side), side);
    }
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    g_hash_table_foreach(machines, add_real_transitions, kept);
    keep_members(timeline->transitions, kept);
}
