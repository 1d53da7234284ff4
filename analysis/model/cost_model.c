#include "analysis/model/cost_model.h"

#include "common/for_each.h"

/* Sizes closer than this cannot tell a fixed cost from a rate. */
#define LEAST_SIZE_RATIO 1.2

/* A phase with a smaller share of the whole's growth counts as fixed: its rate would be absurd. */
#define LEAST_GROWTH_SHARE 0.01

static void cost_model_free(void *pointer)
{
    struct cost_model *model = pointer;
    g_ptr_array_unref(model->operations);
    g_free(model);
}

static uint64_t bytes_at(const struct cost_model *model, guint index)
{
    return ((const struct operation *)model->operations->pdata[index])->bytes;
}

static uint64_t most_bytes(const struct cost_model *model)
{
    return bytes_at(model, model->operations->len - 1);
}

/* The points of one phase, or with PHASE_KINDS of the whole operation. NULL if it never ran. */
static GArray *points_of(const struct cost_model *model, unsigned kind)
{
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(struct point));
    bool occurred = false;
    for (guint i = 0; i < model->operations->len; i++) {
        const struct operation *operation = model->operations->pdata[i];
        struct point point = {operation->bytes, kind == PHASE_KINDS
                                                    ? operation->duration_ns
                                                    : phase_sum(operation, kind).duration_ns};
        occurred |= kind == PHASE_KINDS || point.ns > 0;
        g_array_append_val(points, point);
    }
    return occurred ? g_steal_pointer(&points) : NULL;
}

static bool touches_every_byte(enum phase_kind kind, enum mode mode)
{
    if (mode == MODE_CUSTOM_STORAGE) /* its last phase waits for the copies that were queued */
        return kind != PHASE_SETUP;
    return kind == PHASE_ALLOCATE || kind == PHASE_COPY || kind == PHASE_FREE;
}

/* The time that the link alone needs for each byte of an image; 0 if that is not known. */
static double link_ns_per_byte(const struct cost_model *model, const struct timeline *timeline)
{
    double link_ns = 0, bytes = 0;
    FOR_EACH (const struct operation, run, model->operations) {
        link_ns +=
            share_of(operation_link_bytes(run), operation_link(timeline, run).rate) * NS_PER_S;
        bytes += run->bytes;
    }
    return link_ns / bytes;
}

/* False if the runs cannot carry a fit: the whole and the driver's copy must clearly grow. */
static bool fit_lines(struct cost_model *model, const struct timeline *timeline)
{
    g_autoptr(GArray) totals = points_of(model, PHASE_KINDS);
    double least_slope = LEAST_GROWTH_SHARE * line_fit(totals, 0).ns_per_byte;
    double ns_per_byte = 0;
    for (enum phase_kind kind = 0; kind < PHASE_KINDS; kind++) {
        g_autoptr(GArray) points = points_of(model, kind);
        if (!points)
            continue;
        struct line line = line_fit(points, 0);
        bool climbs = line_climbs(&line) && line.ns_per_byte > least_slope;
        if (kind == PHASE_COPY && model->mode != MODE_CUSTOM_STORAGE) {
            if (!climbs)
                return false;
            line = line_fit(points, link_ns_per_byte(model, timeline));
        }
        model->phases[kind] = climbs ? line : line_assume(points, 0);
        ns_per_byte += model->phases[kind].ns_per_byte;
    }
    model->total = line_with_slope(totals, ns_per_byte);
    return line_climbs(&model->total);
}

static void scale_lines(struct cost_model *model)
{
    g_autoptr(GArray) totals = points_of(model, PHASE_KINDS);
    double all_ns = line_assume(totals, 0).fixed_ns;
    double least_ns = model->has_sizes ? LEAST_GROWTH_SHARE * all_ns : 0;
    double per_byte_ns = 0;
    for (enum phase_kind kind = 0; kind < PHASE_KINDS; kind++) {
        g_autoptr(GArray) points = points_of(model, kind);
        if (!points)
            continue;
        double mean_ns = line_assume(points, 0).fixed_ns;
        bool grows =
            kind == PHASE_COPY || (touches_every_byte(kind, model->mode) && mean_ns >= least_ns);
        model->phases[kind] = line_assume(points, grows);
        per_byte_ns += grows ? mean_ns : 0;
    }
    model->total = line_assume(totals, share_of(per_byte_ns, all_ns));
}

static int64_t context_bytes(const struct cost_model *model)
{
    g_autoptr(GArray) extras = g_array_new(false, false, sizeof(int64_t));
    for (guint i = 0; i < model->operations->len; i++) {
        const struct operation *operation = model->operations->pdata[i];
        if (!operation->probe_run || operation->bytes < operation->probe_run->size)
            continue;
        int64_t extra = whole(operation->bytes - operation->probe_run->size);
        g_array_append_val(extras, extra);
    }
    return extras->len ? median(extras) : -1;
}

static int fewest_bytes_first(const void *a, const void *b)
{
    return ORDER((*(struct operation *const *)a)->bytes, (*(struct operation *const *)b)->bytes);
}

/* One line cannot fit both a disk and tmpfs, or both a new file and a reused one. */
static void keep_latest_store(GPtrArray *operations)
{
    const struct operation *latest = operations->pdata[operations->len - 1];
    int kept = 0;
    for (guint i = 0; i < operations->len; i++)
        if (same_store(operations->pdata[i], latest))
            operations->pdata[kept++] = operations->pdata[i];
    g_ptr_array_set_size(operations, kept);
}

/* NULL if the trace has no such operation. */
static struct cost_model *cost_model_fit(const struct timeline *timeline, enum action action,
                                         enum mode mode)
{
    g_autoptr(GPtrArray) operations = g_ptr_array_new();
    for (guint i = 0; i < timeline->operations->len; i++) {
        struct operation *operation = timeline->operations->pdata[i];
        if (operation_copied(operation) && operation->action == action &&
            operation_mode(operation) == mode)
            g_ptr_array_add(operations, operation);
    }
    if (!operations->len)
        return NULL;
    keep_latest_store(operations);
    g_ptr_array_sort(operations, fewest_bytes_first);

    struct cost_model *model = g_new0(struct cost_model, 1);
    model->action = action;
    model->mode = mode;
    model->operations = g_steal_pointer(&operations);
    model->context_bytes = context_bytes(model);
    model->has_sizes = most_bytes(model) >= LEAST_SIZE_RATIO * bytes_at(model, 0);
    model->fitted = model->has_sizes && fit_lines(model, timeline);
    if (!model->fitted)
        scale_lines(model);
    for (enum input input = 0; input < INPUT_COUNT; input++)
        model->factors[input] = factor_judge(model->operations, input);
    return model;
}

GPtrArray *cost_models_fit(const struct timeline *timeline)
{
    GPtrArray *models = g_ptr_array_new_with_free_func(cost_model_free);
    for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
        for (enum action action = ACTION_CHECKPOINT; action <= ACTION_RESTORE; action++) {
            struct cost_model *model = cost_model_fit(timeline, action, mode);
            if (model)
                g_ptr_array_add(models, model);
        }
    }
    return models;
}

struct prediction cost_model_predict(const struct cost_model *model, uint64_t device_bytes)
{
    uint64_t bytes = device_bytes + MAX(model->context_bytes, 0);
    int64_t duration_ns = whole(line_at(&model->total, bytes));
    int64_t spread_ns = model->fitted ? whole(line_spread_at(&model->total, bytes)) : -1;
    return (struct prediction){
        .model = model,
        .device_bytes = device_bytes,
        .host_bytes = bytes,
        .duration_ns = duration_ns,
        .spread_ns = spread_ns < duration_ns ? spread_ns : -1,
        .reach = share_of(bytes, most_bytes(model)),
    };
}
