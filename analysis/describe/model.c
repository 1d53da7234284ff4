#include "analysis/describe/model.h"

/* Beyond this multiple of the largest size measured, a prediction comes with a warning. */
#define FAR_REACH 2

bool cost_model_has_varied_input(const struct cost_model *model)
{
    for (enum input input = 0; input < INPUT_COUNT; input++)
        if (model->factors[input].verdict != VERDICT_NOT_VARIED)
            return true;
    return false;
}

bool cost_model_is_shown(const struct cost_model *model)
{
    return model->fitted || cost_model_has_varied_input(model);
}

struct short_text describe_model(const struct cost_model *model)
{
    return format_text("Cost model of a %s, from %s%s",
                       describe_kind(model->action, model->mode).text,
                       format_counted(model->operations->len, "run").text,
                       model->fitted ? ": time = fixed + bytes / rate" : "");
}

struct short_text describe_model_basis(const struct cost_model *model)
{
    return format_text("%s %s", model->fitted ? "fitted to" : "scaled from",
                       format_counted(model->operations->len, "run").text);
}

struct line_texts describe_line(const struct line *line)
{
    const struct quantity unknown = {"-"};
    return (struct line_texts){
        format_duration(whole(line->fixed_ns)),
        line->ns_per_byte > 0 ? format_rate(line_rate(line)) : unknown,
        line->spread_ns < 0 ? unknown : format_duration(whole(line->spread_ns)),
    };
}

static bool bends_upward(const struct cost_model *model)
{
    return model->fitted && model->total.bends_upward;
}

const char *cost_model_caveat(const struct cost_model *model)
{
    if (model->has_sizes && !model->fitted)
        return "The runs are " TOO_SCATTERED ". Try larger sizes and more repeats.";
    return bends_upward(model) ? "Larger runs were slower per byte, which no line can follow."
                               : NULL;
}

const char *describe_verdict(const struct factor *factor)
{
    static const char *const verdicts[] = {
        [VERDICT_NOT_VARIED] = "not varied",
        [VERDICT_MATTERS] = "matters",
        [VERDICT_NO_EFFECT] = "does not matter",
        [VERDICT_UNCLEAR] = "unclear",
    };
    return verdicts[factor->verdict];
}

struct short_text describe_factor(enum input input, const struct factor *factor)
{
    if (factor->verdict == VERDICT_NOT_VARIED)
        return (struct short_text){""};
    struct quantity (*format)(uint64_t) = input == INPUT_SIZE ? format_size : format_count;
    if (factor->effect < 0)
        return format_text("it went from %s to %s only together with another input",
                           format(factor->lowest).text, format(factor->highest).text);
    struct short_text noise = {"--repeat would tell the noise"};
    if (factor->noise >= 0)
        noise = format_text("repeats vary by %s", format_share(factor->noise).text);
    return format_text("%s to %s changes the time by %s; %s", format(factor->lowest).text,
                       format(factor->highest).text, format_share(factor->effect).text, noise.text);
}

struct short_text describe_predictions(const GArray *predictions)
{
    uint64_t size = g_array_index(predictions, struct prediction, 0).device_bytes;
    return format_text("Prediction for %s of device memory (not a measurement)",
                       format_size(size).text);
}

static const char *describe_whereabouts(enum mode mode)
{
    if (mode == MODE_CUSTOM_STORAGE)
        return "in the caller's storage";
    return mode == MODE_STORE ? "in the store" : "of host memory";
}

struct short_text describe_prediction(const struct prediction *prediction)
{
    const struct cost_model *model = prediction->model;
    struct short_text spread = {""};
    struct short_text host_memory = {""};
    if (prediction->spread_ns >= 0)
        spread = format_text(" +/- %s", format_duration(prediction->spread_ns).text);
    if (model->action == ACTION_CHECKPOINT)
        host_memory = format_text(" and %s (%s) %s", format_bytes(prediction->host_bytes).text,
                                  format_size(prediction->host_bytes).text,
                                  describe_whereabouts(model->mode));
    return format_text("about %s%s%s", format_duration(prediction->duration_ns).text, spread.text,
                       host_memory.text);
}

static bool stores_on_disk(const struct cost_model *model)
{
    const struct operation *run = model->operations->pdata[0];
    return operation_is_stored(run) && store_is_on_disk(run->store);
}

/* 4.38, 12, 1680 */
static struct short_text format_multiple(double multiple)
{
    return multiple < 100 ? format_text("%.3g", multiple) : format_text("%.0f", multiple);
}

GPtrArray *prediction_caveats(const GArray *predictions)
{
    bool one_size = false;
    bool scattered = false;
    bool custom_scaled = false;
    bool within_scatter = false;
    bool context_unknown = false;
    bool needs_host_memory = false;
    bool outgrown = false;
    double reach = 0;
    for (guint i = 0; i < predictions->len; i++) {
        const struct prediction *prediction = &g_array_index(predictions, struct prediction, i);
        const struct cost_model *model = prediction->model;
        bool is_custom = model->mode == MODE_CUSTOM_STORAGE;
        one_size |= !model->has_sizes && !is_custom;
        scattered |= model->has_sizes && !model->fitted && !is_custom;
        custom_scaled |= !model->fitted && is_custom;
        within_scatter |= model->fitted && prediction->spread_ns < 0;
        needs_host_memory |= !is_custom && !stores_on_disk(model);
        context_unknown |= model->context_bytes < 0;
        outgrown |= bends_upward(model) && prediction->reach > 1;
        reach = MAX(reach, prediction->reach);
    }

    GPtrArray *caveats = g_ptr_array_new_with_free_func(g_free);
    if (one_size || scattered)
        g_ptr_array_add(
            caveats,
            g_strdup_printf(
                "A scaled figure is rough. It comes from %s%s%s, so it assumes that "
                "allocate, copy and free grow with the "
                "bytes and that the rest is fixed. For a fit, run `ckscope probe --size "
                "1G,2G,4G --repeat 3`%s.",
                one_size ? "one size, or nearly one" : "",
                one_size && scattered ? ", or from " : "", scattered ? "runs " TOO_SCATTERED : "",
                scattered ? " on a quiet host" : ""));
    if (custom_scaled)
        g_ptr_array_add(caveats,
                        g_strdup("With custom storage, a scaled figure assumes that all but setup "
                                 "grows with the bytes. For a fit, trace several sizes."));
    if (within_scatter)
        g_ptr_array_add(caveats, g_strdup("A fitted figure without a +/- is rough: the runs "
                                          "scatter by more than that time."));
    if (outgrown)
        g_ptr_array_add(caveats, g_strdup("Larger runs were slower per byte, so the true time may "
                                          "lie well above this."));
    if (context_unknown)
        g_ptr_array_add(caveats, g_strdup("The size is taken as all that the process holds, its "
                                          "context included, as nvidia-smi shows it."));
    if (reach > FAR_REACH)
        g_ptr_array_add(
            caveats,
            g_strdup_printf("That is %s times the most that was measured, so it may "
                            "be off by more than the runs' scatter.%s",
                            format_multiple(reach).text,
                            needs_host_memory
                                ? " It holds only while the host has that much memory free."
                                : ""));
    return caveats;
}
