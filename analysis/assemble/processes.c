/* Decides which sides belong to one process. `sides` holds struct side *, in order of time. */
#include "analysis/assemble/steps.h"
#include "common/driver_version.h"

char *process_key(const struct side *side, int32_t pid)
{
    /* The timeline has each text once, so its address stands for it. */
    return g_strdup_printf("%p %p %" G_GUINT64_FORMAT " %d", (const void *)side->identity.boot_id,
                           (const void *)side->identity.host, side->identity.pid_ns, pid);
}

static GHashTable *table_by_key(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void *look_up(GHashTable *table, const struct side *side, int32_t pid)
{
    g_autofree char *key = process_key(side, pid);
    return g_hash_table_lookup(table, key);
}

/* A session that began in mid-operation learns who that was from the pid's next operation. */
static void borrow_identities(const GPtrArray *sides)
{
    g_autoptr(GHashTable) nearest = g_hash_table_new(NULL, NULL);
    for (unsigned i = sides->len; i-- > 0;) {
        struct side *side = sides->pdata[i];
        if (side->identified)
            g_hash_table_insert(nearest, GINT_TO_POINTER(side->pid), side);
    }

    for (unsigned i = 0; i < sides->len; i++) {
        struct side *side = sides->pdata[i];
        const struct side *known = g_hash_table_lookup(nearest, GINT_TO_POINTER(side->pid));
        if (side->identified) {
            g_hash_table_insert(nearest, GINT_TO_POINTER(side->pid), side);
        } else if (known) {
            side->identity = known->identity;
            side->identity.startup_ns = 0;
        }
    }
}

/* The pid was used again, or the process has become another program. */
static bool starts_anew(const struct side *side, const struct process *process)
{
    const struct event_process *identity = &side->identity;
    return side->identified && (identity->labels != process->labels ||
                                (identity->sequence == 0 && identity->command != process->command));
}

/*
 * A snapshot's image was restored again, with the same pids in a namespace with the same number.
 * Each such replica counts its operations on from the image's count, so the count goes back.
 */
static bool is_next_replica(const struct side *side, const struct side *last_as_target)
{
    return side->target && side->identified && last_as_target && side->identity.sequence > 0 &&
           side->identity.sequence <= last_as_target->identity.sequence;
}

static struct process *add_process(struct timeline *timeline, const struct side *side)
{
    struct process *process = timeline_add_process(timeline);
    process->traced = true;
    process->pid = side->pid;
    process->pid_ns = side->identity.pid_ns;
    process->command = side->identity.command;
    process->host = side->identity.host;
    process->boot_id = side->identity.boot_id;
    process->tracer = side->identity.tracer;
    process->labels = side->identity.labels;
    return process;
}

void processes_identify(struct timeline *timeline, const GPtrArray *sides)
{
    borrow_identities(sides);

    g_autoptr(GHashTable) processes = table_by_key();
    g_autoptr(GHashTable) last_as_target = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < sides->len; i++) {
        struct side *side = sides->pdata[i];
        side->process = look_up(processes, side, side->pid);
        const struct process *earlier = side->process;
        bool is_replica =
            earlier && is_next_replica(side, g_hash_table_lookup(last_as_target, earlier));
        if (!earlier || is_replica || starts_anew(side, earlier)) {
            side->process = add_process(timeline, side);
            side->process->replica = is_replica ? earlier->replica + 1 : 0;
            g_hash_table_insert(processes, process_key(side, side->pid), side->process);
        }
        if (side->target && side->identified)
            g_hash_table_insert(last_as_target, side->process, side);
        if (*side->identity.driver) {
            side->process->driver = side->identity.driver;
            side->process->kernel_module = side->identity.kernel_module;
        }
        timeline->replayed |= g_str_has_suffix(side->identity.driver, REPLAY_SUFFIX);
    }
}

/* A caller outside the target's container knows it by another pid, which a join has shown. */
static void learn_pids(GHashTable *processes, const struct side *side)
{
    g_hash_table_insert(processes, process_key(side, side->pid), side->process);
    if (side->caller && side->partner)
        g_hash_table_insert(processes, process_key(side, side->caller->target_pid),
                            side->partner->process);
}

static const struct process *named_target(struct timeline *timeline, GHashTable *processes,
                                          const struct side *caller)
{
    int32_t pid = caller->caller->target_pid;
    struct process *target = look_up(processes, caller, pid);
    if (!target) {
        target = timeline_add_process(timeline);
        target->pid = pid;
        g_hash_table_insert(processes, process_key(caller, pid), target);
    }
    return target;
}

static void attach_probe_run(GHashTable *runs, const struct side *side, int32_t pid)
{
    const struct event_probe_run *run = look_up(runs, side, pid);
    if (run && !side->operation->probe_run)
        side->operation->probe_run = g_memdup2(run, sizeof *run);
}

void processes_resolve_pids(struct timeline *timeline, const GPtrArray *sides)
{
    /* A pid means the process that last had it or, failing that, the first that is going to. */
    g_autoptr(GHashTable) processes = table_by_key();
    for (unsigned i = sides->len; i-- > 0;)
        learn_pids(processes, sides->pdata[i]);

    g_autoptr(GHashTable) runs = table_by_key();
    for (unsigned i = 0; i < sides->len; i++) {
        const struct side *side = sides->pdata[i];
        learn_pids(processes, side);
        if (side->probe_run)
            g_hash_table_insert(runs, process_key(side, side->probe_run->target_pid),
                                side->probe_run);
        if (!side->operation)
            continue;
        if (!side->operation->target)
            side->operation->target = named_target(timeline, processes, side);
        attach_probe_run(runs, side, side->caller ? side->caller->target_pid : side->pid);
    }
}
