#include "analysis/figures/overlap.h"

#include "common/units.h"

/* Where a span starts (+1) or stops (-1). */
struct edge {
    int64_t ns;
    int step;
};

static void add_span(GArray *edges, int64_t start_ns, int64_t duration_ns)
{
    struct edge ends[] = {{start_ns, 1}, {start_ns + duration_ns, -1}};
    g_array_append_vals(edges, ends, 2);
}

static int earliest_first(const void *a, const void *b)
{
    const struct edge *one = a, *other = b;
    return one->ns != other->ns ? ORDER(one->ns, other->ns) : ORDER(one->step, other->step);
}

static struct overlap measure(GArray *edges)
{
    g_array_sort(edges, earliest_first);
    struct overlap overlap = {.most_at_once = 1};
    int running = 0;
    for (guint i = 0; i < edges->len; i++) {
        const struct edge *edge = &g_array_index(edges, struct edge, i);
        if (running > 0) {
            int64_t ns = edge->ns - edge[-1].ns;
            overlap.busy_ns += ns;
            overlap.beside_ns += ns * (running - 1);
            overlap.most_at_once = MAX(overlap.most_at_once, (unsigned)running);
        }
        running += edge->step;
    }
    return overlap;
}

struct overlap overlap_of_operations(const GPtrArray *operations)
{
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(struct edge));
    for (guint i = 0; i < operations->len; i++) {
        const struct operation *operation = operations->pdata[i];
        add_span(edges, operation->start_ns, operation->duration_ns);
    }
    return measure(edges);
}

struct overlap overlap_of_copies(const GPtrArray *operations)
{
    g_autoptr(GArray) edges = g_array_new(false, false, sizeof(struct edge));
    for (guint i = 0; i < operations->len; i++) {
        const GArray *phases = ((const struct operation *)operations->pdata[i])->phases;
        for (guint j = 0; j < phases->len; j++) {
            const struct phase *phase = &g_array_index(phases, struct phase, j);
            if (phase->kind == PHASE_COPY)
                add_span(edges, phase->start_ns, phase->duration_ns);
        }
    }
    return measure(edges);
}
