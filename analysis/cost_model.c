#include "analysis/cost_model.h"

/* Sizes closer than this cannot tell a fixed cost from a rate. */
#define LEAST_SIZE_RATIO 1.2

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

static void fit_lines(struct cost_model *model)
{
    g_autoptr(GArray) totals = points_of(model, PHASE_KINDS);
    model->total = line_fit(totals, true);
    model->fitted =
        most_bytes(model) >= LEAST_SIZE_RATIO * bytes_at(model, 0) && model->total.ns_per_byte > 0;

    double per_byte_ns = 0;
    double all_ns = 0;
    for (enum phase_kind kind = 0; kind < PHASE_KINDS; kind++) {
        g_autoptr(GArray) points = points_of(model, kind);
        if (!points)
            continue;
        struct line *line = &model->phases[kind];
        bool grows = touches_every_byte(kind, model->mode);
        *line = model->fitted ? line_fit(points, grows) : line_assume(points, grows);
        per_byte_ns += line->ns_per_byte * line->mean_bytes;
        all_ns += line_at(line, line->mean_bytes);
    }
    if (!model->fitted)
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
    fit_lines(model);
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
    return (struct prediction){
        .model = model,
        .device_bytes = device_bytes,
        .host_bytes = bytes,
        .duration_ns = whole(line_at(&model->total, bytes)),
        .spread_ns = model->fitted ? whole(line_spread_at(&model->total, bytes)) : -1,
        .reach = share_of(bytes, most_bytes(model)),
    };
}
