#include "analysis/build/startups.h"

#include "common/units.h"

/* A checkpointer starts one tool after the other. After a longer pause, it was someone else's. */
#define LONGEST_PAUSE_NS (250 * NS_PER_MS)

/* A process that has done nothing but ask questions. */
struct asker {
    const struct side *last;
    unsigned questions;
    int64_t born_ns;
    int64_t contact_ns; /* its last wait for a greeting, where that has an `op` of its own */
    bool has_acted;
};

/* A process that asks more often is a monitor, and no tool that was started for this operation. */
#define MOST_QUESTIONS_OF_A_TOOL 2

static int64_t age_ns(const struct side *side)
{
    return MIN(side->identity.age_ns, (uint64_t)side->first_ns);
}

static int64_t startup_ns(const struct side *side)
{
    return MAX(age_ns(side) - side_startup_ns(side), 0);
}

/* Walks back from the caller's own start, through the tools that ran one after the other. */
static void charge_queries(struct caller *caller, int64_t start_ns, GPtrArray *askers)
{
    for (unsigned i = askers->len; i-- > 0;) {
        const struct asker *asker = askers->pdata[i];
        if (asker->has_acted || asker->questions > MOST_QUESTIONS_OF_A_TOOL ||
            asker->last->last_ns > start_ns)
            continue;
        if (start_ns - asker->last->last_ns > LONGEST_PAUSE_NS)
            break;
        caller->queries++;
        caller->queries_ns += asker->last->last_ns - asker->born_ns;
        start_ns = asker->born_ns;
    }
    g_ptr_array_set_size(askers, 0);
}

/*
 * A caller's age counts as its start-up only if it has done nothing else: no earlier operation,
 * and no life as the target. Asking for the state first is part of starting up.
 */
void startups_find(const GPtrArray *sides)
{
    g_autoptr(GHashTable) by_process = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GPtrArray) uncharged = g_ptr_array_new();
    for (unsigned i = 0; i < sides->len; i++) {
        const struct side *side = sides->pdata[i];
        if (!side->caller || !side->identified)
            continue;
        struct asker *asker = g_hash_table_lookup(by_process, side->process);
        if (side->identity.sequence != (asker ? asker->questions : 0))
            continue;
        if (!asker) {
            asker = g_new0(struct asker, 1);
            asker->born_ns = side->first_ns - age_ns(side);
            g_hash_table_insert(by_process, side->process, asker);
            g_ptr_array_add(uncharged, asker);
        }
        asker->last = side;
        if (!side->operation) {
            asker->questions++;
            if (!side->caller->api.begun)
                asker->contact_ns = side->last_ns - side->first_ns;
            continue;
        }
        asker->has_acted = true;
        if (side->partner && side->partner->process == side->process)
            continue;
        struct caller *caller = side->operation->caller;
        caller->process_startup_ns = MAX(startup_ns(side) - asker->contact_ns, 0);
        charge_queries(caller, asker->born_ns, uncharged);
    }
}
