/* The cost models, with all that their plots draw, and the predictions. */
#include "analysis/describe/model.h"
#include "analysis/render/html/page.h"

#define PLOT_MARGIN 1.06
#define PHASE_SHARE_PLOTTED 0.05

json_t *page_predictions(const struct page *page)
{
    const GArray *predictions = page->report->predictions;
    if (!predictions->len)
        return json_null();
    json_t *object = json_pack("{ss}", "heading", describe_predictions(predictions).text);
    json_t *lines = put_array(object, "lines");
    for (guint i = 0; i < predictions->len; i++) {
        const struct prediction *prediction = &g_array_index(predictions, struct prediction, i);
        const struct cost_model *model = prediction->model;
        json_array_append_new(lines,
                              json_pack("[sss]", describe_kind(model->action, model->mode).text,
                                        describe_prediction(prediction).text,
                                        describe_model_basis(model).text));
    }
    g_autoptr(GPtrArray) caveats = prediction_caveats(predictions);
    json_t *texts = put_array(object, "caveats");
    for (guint i = 0; i < caveats->len; i++)
        append_text(texts, caveats->pdata[i]);
    return object;
}

static void add_row(json_t *rows, const char *name, const char *colour, const struct line *line)
{
    struct line_texts texts = describe_line(line);
    json_array_append_new(rows, json_pack("{ss ss ss ss ss}", "name", name, "colour", colour,
                                          "fixed", texts.fixed.text, "rate", texts.rate.text,
                                          "spread", texts.spread.text));
}

static json_t *model_rows(const struct cost_model *model)
{
    json_t *rows = json_array();
    for (enum phase_kind kind = 0; kind < PHASE_KINDS; kind++)
        if (model->phases[kind].points)
            add_row(rows, phase_kind_name(kind), phase_kind_name(kind), &model->phases[kind]);
    add_row(rows, "total", "text", &model->total);
    return rows;
}

/* Adds the line's times at zero bytes, at the largest measured size, and at the plot's end. */
static void add_line(json_t *lines, const char *name, const char *kind, const struct line *line,
                     double measured, double end)
{
    json_array_append_new(lines,
                          json_pack("{ss ss s[fff]}", "name", name, "kind", kind, "ns",
                                    line_at(line, 0), line_at(line, measured), line_at(line, end)));
}

static json_t *plot_lines(const struct cost_model *model, struct link link, double measured,
                          double end)
{
    json_t *lines = json_array();
    for (enum phase_kind kind = 0; kind < PHASE_KINDS; kind++)
        if (line_at(&model->phases[kind], end) > PHASE_SHARE_PLOTTED * line_at(&model->total, end))
            add_line(lines, phase_kind_name(kind), "phase", &model->phases[kind], measured, end);
    add_line(lines, "total", "fit", &model->total, measured, end);
    if (link.source != LINK_UNKNOWN)
        add_line(lines, "the link", "link-rate",
                 &(struct line){.ns_per_byte = NS_PER_S / link.rate}, measured, end);
    return lines;
}

static json_t *model_plot(const struct timeline *timeline, const struct cost_model *model,
                          const struct prediction *prediction)
{
    json_t *plot = json_object();
    json_t *runs = put_array(plot, "runs");
    double measured = 0;
    for (guint i = 0; i < model->operations->len; i++) {
        const struct operation *run = model->operations->pdata[i];
        measured = MAX(measured, run->bytes);
        json_array_append_new(
            runs, json_pack("[oI]", json_count(run->bytes), (json_int_t)run->duration_ns));
    }
    double end = PLOT_MARGIN * MAX(measured, prediction ? prediction->host_bytes : 0);
    put(plot, "bytes", json_pack("[fff]", 0.0, measured, end));
    put(plot, "lines",
        plot_lines(model, operation_link(timeline, model->operations->pdata[0]), measured, end));
    if (prediction)
        put(plot, "prediction", json_prediction(prediction));
    return plot;
}

static json_t *model_card(const struct timeline *timeline, const struct cost_model *model,
                          const struct prediction *prediction)
{
    json_t *card = json_pack("{ss ss}", "name", describe_kind(model->action, model->mode).text,
                             "basis", describe_model_basis(model).text);
    put(card, "plot", model_plot(timeline, model, prediction));
    put(card, "rows", model_rows(model));
    put_text(card, "caveat", cost_model_caveat(model));
    json_t *inputs = put_array(card, "inputs");
    for (enum input input = 0; input < INPUT_COUNT && cost_model_has_varied_input(model); input++) {
        const struct factor *factor = &model->factors[input];
        json_array_append_new(inputs,
                              json_pack("[sss]", input_name(input), describe_verdict(factor),
                                        describe_factor(input, factor).text));
    }
    return card;
}

/* There is a prediction for each model, or for none. */
json_t *page_models(const struct page *page)
{
    const struct report *report = page->report;
    json_t *cards = json_array();
    for (guint i = 0; i < report->cost_models->len; i++) {
        const struct cost_model *model = report->cost_models->pdata[i];
        const struct prediction *prediction =
            report->predictions->len ? &g_array_index(report->predictions, struct prediction, i)
                                     : NULL;
        if (prediction || cost_model_is_shown(model))
            json_array_append_new(cards, model_card(report->timeline, model, prediction));
    }
    return cards;
}
