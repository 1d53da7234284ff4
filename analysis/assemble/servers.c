/* Decides which server each process belongs to, and with which others it may be a rank. */
#include "analysis/assemble/steps.h"

/* Room for 32 UUIDs, so that a damaged trace cannot make the text grow without end. */
#define GPUS_TEXT_MAX 1312

const char *servers_clean_labels(struct timeline *timeline, const char *labels)
{
    g_autofree char *pieces = g_strdup(labels);
    struct labels parsed;
    labels_parse(pieces, &parsed);
    char clean[LABELS_TEXT_MAX + 1];
    labels_format(&parsed, clean);
    return timeline_text(timeline, clean);
}

void operation_add_gpu(struct timeline *timeline, struct operation *operation, const char *uuid)
{
    const char *known = operation->gpus;
    if (strstr(known, uuid) || strlen(known) + strlen(uuid) >= GPUS_TEXT_MAX)
        return;
    g_autofree char *gpus = g_strconcat(known, *known ? "," : "", uuid, NULL);
    operation->gpus = timeline_text(timeline, gpus);
}

/*
 * Ranks share their labels, and a launcher's job if there is one. Otherwise they share a container,
 * and also a process group unless a label or a rank says that they belong together.
 */
static char *job_key(const struct side *side)
{
    const struct event_process *identity = &side->identity;
    if (identity->job)
        return g_strdup_printf("%s\n%" G_GUINT64_FORMAT, identity->labels, identity->job);
    int32_t group = *identity->labels || identity->has_rank ? -1 : identity->process_group;
    g_autofree char *place = process_key(side, group);
    return g_strdup_printf("%s\n%s", identity->labels, place);
}

/* Traces from before these fields have none of them. */
static bool tells_of_job(const struct event_process *identity)
{
    return identity->job || identity->has_rank || identity->process_group;
}

/* Takes the key. */
static unsigned job_number(GHashTable *jobs, char *key)
{
    unsigned number =
        GPOINTER_TO_UINT(g_hash_table_lookup(jobs, key)) ?: g_hash_table_size(jobs) + 1;
    g_hash_table_insert(jobs, key, GUINT_TO_POINTER(number));
    return number;
}

/* If only the caller was traced, all that is known of the target is the caller's container. */
static void find_untraced_jobs(GHashTable *jobs, const GPtrArray *sides)
{
    for (unsigned i = 0; i < sides->len; i++) {
        const struct side *side = sides->pdata[i];
        struct process *target = side->operation ? (struct process *)side->operation->target : NULL;
        if (target && !target->job)
            target->job = job_number(jobs, process_key(side, -1));
    }
}

/* Returns, for each process, the key that the others of its server have too. */
static GHashTable *find_jobs(const GPtrArray *sides)
{
    g_autoptr(GHashTable) jobs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTable *keys = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < sides->len; i++) {
        const struct side *side = sides->pdata[i];
        struct process *process = side->process;
        if (side->identity.has_rank)
            process->rank = MIN(side->identity.rank, INT32_MAX);
        if (!side->target || process->job)
            continue;
        /* Replicas that follow one another are one server, but not each other's ranks. */
        unsigned first_job = job_number(jobs, job_key(side));
        process->job =
            process->replica
                ? job_number(jobs, g_strdup_printf("%u replica %u", first_job, process->replica))
                : first_job;
        if (*process->labels)
            g_hash_table_insert(keys, process, (void *)process->labels);
        else if (tells_of_job(&side->identity))
            g_hash_table_insert(keys, process, GUINT_TO_POINTER(first_job));
    }
    find_untraced_jobs(jobs, sides);
    return keys;
}

static struct named_server *add_server(struct timeline *timeline, const struct process *first)
{
    struct named_server *server = g_new0(struct named_server, 1);
    labels_parse(g_string_chunk_insert(timeline->strings, first->labels), &server->labels);

    g_autofree char *by_pid = *first->command
                                  ? g_strdup_printf("pid %d (%s)", first->pid, first->command)
                                  : g_strdup_printf("pid %d", first->pid);
    server->name = *first->labels ? first->labels : timeline_text(timeline, by_pid);
    g_ptr_array_add(timeline->servers, server);
    return server;
}

void servers_assemble(struct timeline *timeline, const GPtrArray *sides)
{
    g_autoptr(GHashTable) keys = find_jobs(sides);
    g_autoptr(GHashTable) servers = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < timeline->operations->len; i++) {
        const struct operation *operation = timeline->operations->pdata[i];
        struct process *target = (struct process *)operation->target;
        if (operation->probe_run && operation->probe_run->ranks > 1)
            target->rank = MIN(operation->probe_run->rank, INT32_MAX);
        void *key = g_hash_table_lookup(keys, target) ?: target;
        if (!g_hash_table_contains(servers, key))
            g_hash_table_insert(servers, key, add_server(timeline, target));
        target->server = g_hash_table_lookup(servers, key);
    }
}

void servers_name_transitions(struct timeline *timeline)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < timeline->servers->len; i++) {
        struct named_server *server = timeline->servers->pdata[i];
        g_hash_table_insert(by_name, (void *)server->name, server);
    }
    for (unsigned i = 0; i < timeline->transitions->len; i++) {
        struct transition *transition = timeline->transitions->pdata[i];
        const char *labels = transition->process->labels;
        if (transition->target.server || !*labels)
            continue;
        if (!g_hash_table_contains(by_name, labels))
            g_hash_table_insert(by_name, (void *)labels, add_server(timeline, transition->process));
        transition->target.server = g_hash_table_lookup(by_name, labels);
        transition->target.labels = labels;
    }
}
