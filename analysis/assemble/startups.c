/*
 * A checkpointer starts a tool for each step, and some tools only ask a question. Tools that
 * overlap or follow one another in one container form a chain. A tool that only asked is charged to
 * the next operation of its chain or, if none follows, to the last.
 */
#include "analysis/assemble/steps.h"
#include "analysis/timeline/swaps.h"
#include "common/for_each.h"
#include "common/units.h"

/* A tool's exit is not traced. It takes up to this long, or else about as long as its start. */
#define USUAL_PAUSE_NS (250 * NS_PER_MS)

/* A process that is older at its first move was not started for that move. */
#define LONGEST_STARTUP_NS (60 * NS_PER_S)

/* A longer wait for an answer is a wait for a busy target, and no part of starting. */
#define LONGEST_ANSWER_NS (50 * NS_PER_MS)

/* A caller's start, up to its first answer or the end of its first operation; or a later operation.
 */
struct step {
    const struct side *side; /* the last */
    int64_t begin_ns;
    int64_t startup_ns;
};

/* A process that has done nothing but ask questions so far. */
struct asker {
    struct step *start;
    unsigned questions;
    int64_t contact_ns; /* its last wait for a greeting, where that has an `op` of its own */
};

struct chain {
    int64_t open_until_ns;
    struct caller *last_caller; /* or NULL */
    uint32_t queries;           /* that no caller is charged with yet */
    int64_t queries_ns;
};

static int64_t age_ns(const struct side *side)
{
    return MIN(side->identity.age_ns, (uint64_t)side->first_ns);
}

static int64_t startup_ns(const struct side *side)
{
    return MAX(age_ns(side) - side_startup_ns(side), 0);
}

static struct step start_until(const struct side *side)
{
    if (age_ns(side) > LONGEST_STARTUP_NS)
        return (struct step){side, side->first_ns, 0};
    return (struct step){side, side->first_ns - age_ns(side), startup_ns(side)};
}

static struct step *add_step(GPtrArray *steps, struct step step)
{
    g_ptr_array_add(steps, g_memdup2(&step, sizeof step));
    return steps->pdata[steps->len - 1];
}

/* The search for the driver's thread is traced apart from the question that follows it. */
static bool is_search(const struct side *side)
{
    return !side->caller->api.begun && side->caller->last_move.step == CONTACT_SEARCH;
}

static void take_question(struct asker *asker, const struct side *side)
{
    if (!asker->questions++ || is_search(asker->start->side))
        *asker->start = start_until(side);
    if (!side->caller->api.begun)
        asker->contact_ns = side->last_ns - side->first_ns;
}

static void take_first_operation(const struct asker *asker, const struct side *side)
{
    if (side->partner && side->partner->process == side->process) {
        *asker->start = (struct step){side, side->first_ns, 0};
        return;
    }
    *asker->start = start_until(side);
    side->operation->caller->process_startup_ns = MAX(startup_ns(side) - asker->contact_ns, 0);
}

/*
 * A caller's age counts as its start-up only if it has done nothing else: no earlier operation,
 * and no life as the target. Asking for the state first is part of starting up.
 */
static GPtrArray *find_steps(const GPtrArray *sides)
{
    GPtrArray *steps = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) askers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    FOR_EACH (const struct side, side, sides) {
        if (!side->caller || !side->identified)
            continue;
        struct asker *asker = g_hash_table_lookup(askers, side->process);
        if (side->identity.sequence == 0) { /* also where the same tool has the pid again */
            asker = g_new0(struct asker, 1);
            asker->start = add_step(steps, start_until(side));
            g_hash_table_insert(askers, side->process, asker);
        }
        bool has_only_asked = asker && side->identity.sequence == asker->questions;
        if (has_only_asked && side->operation)
            take_first_operation(asker, side);
        else if (has_only_asked)
            take_question(asker, side);
        else if (side->operation)
            add_step(steps, (struct step){side, side->first_ns, 0});
    }
    return steps;
}

static void charge_last_caller(struct chain *chain)
{
    if (chain->last_caller) {
        chain->last_caller->queries += chain->queries;
        chain->last_caller->queries_ns += chain->queries_ns;
    }
    chain->queries = 0;
    chain->queries_ns = 0;
}

static void extend_chain(struct chain *chain, const struct step *step)
{
    const struct side *side = step->side;
    if (step->begin_ns > chain->open_until_ns) {
        charge_last_caller(chain);
        chain->last_caller = NULL;
    }
    int64_t pause_ns = CLAMP(step->startup_ns, USUAL_PAUSE_NS, RANK_PAUSE_NS);
    chain->open_until_ns =
        MAX(chain->open_until_ns, MIN(side->last_ns, INT64_MAX - pause_ns) + pause_ns);
    if (side->operation) {
        chain->last_caller = side->operation->caller;
        charge_last_caller(chain);
        return;
    }
    int64_t answer_ns = side->last_ns - side->first_ns;
    chain->queries++;
    chain->queries_ns += step->startup_ns + (answer_ns <= LONGEST_ANSWER_NS ? answer_ns : 0);
}

static int earliest_first(const void *a, const void *b)
{
    return ORDER((*(struct step *const *)a)->begin_ns, (*(struct step *const *)b)->begin_ns);
}

void startups_find(const GPtrArray *sides)
{
    g_autoptr(GPtrArray) steps = find_steps(sides);
    g_ptr_array_sort(steps, earliest_first);
    g_autoptr(GHashTable) chains = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    FOR_EACH (const struct step, step, steps) {
        if (!step->side->operation && !step->startup_ns)
            continue;
        g_autofree char *container = process_key(step->side, -1);
        struct chain *chain = g_hash_table_lookup(chains, container);
        if (!chain)
            g_hash_table_insert(chains, g_steal_pointer(&container),
                                chain = g_new0(struct chain, 1));
        extend_chain(chain, step);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, chains);
    for (struct chain *chain; g_hash_table_iter_next(&each, NULL, (void **)&chain);)
        charge_last_caller(chain);
}
