/* The cost models, their plots, and what they predict. */
#include <string.h>

#include "analysis/describe/model.h"
#include "analysis/render/text_sections.h"

#define PLOT_WIDTH 61
#define PLOT_HEIGHT 11
#define AXIS_COLUMN 10

struct plot {
    double most_bytes;
    double most_ns;
    char rows[PLOT_HEIGHT][PLOT_WIDTH + 1]; /* the lowest first */
};

static void mark(struct plot *plot, double bytes, double ns, char symbol)
{
    int64_t column = whole(share_of(bytes, plot->most_bytes) * (PLOT_WIDTH - 1));
    int64_t row = whole(share_of(ns, plot->most_ns) * (PLOT_HEIGHT - 1));
    if (column >= 0 && column < PLOT_WIDTH && row >= 0 && row < PLOT_HEIGHT)
        plot->rows[row][column] = symbol;
}

static void draw(struct plot *plot, const struct cost_model *model, struct link link)
{
    const GPtrArray *operations = model->operations;
    for (guint i = 0; i < operations->len; i++) {
        const struct operation *operation = operations->pdata[i];
        plot->most_bytes = MAX(plot->most_bytes, operation->bytes);
        plot->most_ns = MAX(plot->most_ns, operation->duration_ns);
    }
    for (int row = 0; row < PLOT_HEIGHT; row++)
        memset(plot->rows[row], ' ', PLOT_WIDTH);
    for (int column = 0; column < PLOT_WIDTH; column++) {
        double bytes = plot->most_bytes * column / (PLOT_WIDTH - 1);
        if (link.source != LINK_UNKNOWN)
            mark(plot, bytes, time_at(bytes, link.rate), '=');
        mark(plot, bytes, line_at(&model->total, bytes), '.');
    }
    for (guint i = 0; i < operations->len; i++) {
        const struct operation *operation = operations->pdata[i];
        mark(plot, operation->bytes, operation->duration_ns, 'o');
    }
}

/* Time against bytes: the runs, the fitted line, and the line that the link would allow. */
static void text_plot(struct screen *screen, const struct cost_model *model, struct link link)
{
    struct plot plot = {0};
    draw(&plot, model, link);
    for (int row = PLOT_HEIGHT - 1; row >= 0; row--) {
        struct quantity time = format_duration(whole(plot.most_ns * row / (PLOT_HEIGHT - 1)));
        const char *label = row == 0 ? "0" : row % (PLOT_HEIGHT / 2) == 0 ? time.text : "";
        screen_print(screen, STYLE_DIM, "%*s |", AXIS_COLUMN - 1, label);
        screen_print(screen, STYLE_PLAIN, "%s", g_strchomp(plot.rows[row]));
        screen_end_line(screen);
    }
    screen_print(screen, STYLE_DIM, "%*s0%*s", AXIS_COLUMN + 1, "", PLOT_WIDTH - 1,
                 format_bytes(whole(plot.most_bytes)).text);
    screen_end_line(screen);
    screen_print(screen, STYLE_DIM, "%*so measured   . fitted", AXIS_COLUMN + 1, "");
    if (link.source != LINK_UNKNOWN)
        screen_print(screen, STYLE_DIM, "   = the link, at its %s %s",
                     link_source_name(link.source), format_rate(link.rate).text);
    screen_end_line(screen);
}

static void print_line(struct screen *screen, enum style style, const char *name,
                       const struct line *line)
{
    struct line_texts texts = describe_line(line);
    screen_print(screen, style, "  %-9s %9s %11s %9s", name, texts.fixed.text, texts.rate.text,
                 texts.spread.text);
    screen_end_line(screen);
}

static void print_lines(struct screen *screen, const struct cost_model *model)
{
    screen_print(screen, STYLE_DIM, "  %-9s %9s %11s %9s", "", "fixed", "rate", "spread");
    screen_end_line(screen);
    for (enum phase_kind kind = 0; kind < PHASE_KINDS; kind++)
        if (model->phases[kind].points)
            print_line(screen, STYLE_PLAIN, phase_kind_name(kind), &model->phases[kind]);
    print_line(screen, STYLE_BOLD, "total", &model->total);
    if (cost_model_caveat(model))
        screen_paragraph(screen, STYLE_DIM, 2, "%s", cost_model_caveat(model));
}

static void print_factor(struct screen *screen, enum input input, const struct factor *factor)
{
    screen_print(screen, STYLE_PLAIN, "  %-12s", input_name(input));
    screen_print(screen, factor->verdict == VERDICT_MATTERS ? STYLE_BOLD : STYLE_PLAIN, "%s",
                 describe_verdict(factor));
    if (factor->verdict != VERDICT_NOT_VARIED)
        screen_print(screen, STYLE_PLAIN, ": %s", describe_factor(input, factor).text);
    screen_end_line(screen);
}

static void print_model(struct screen *screen, const struct timeline *timeline,
                        const struct cost_model *model)
{
    screen_heading(screen, describe_model(model).text);
    if (model->fitted) {
        print_lines(screen, model);
        screen_end_line(screen);
        text_plot(screen, model, operation_link(timeline, model->operations->pdata[0]));
    } else if (cost_model_caveat(model)) {
        screen_paragraph(screen, STYLE_DIM, 2, "%s", cost_model_caveat(model));
    }
    if (!cost_model_has_varied_input(model))
        return;
    if (model->fitted)
        screen_end_line(screen);
    for (enum input input = 0; input < INPUT_COUNT; input++)
        print_factor(screen, input, &model->factors[input]);
}

void text_cost_models(struct screen *screen, const struct report *report)
{
    for (guint i = 0; i < report->cost_models->len; i++) {
        const struct cost_model *model = report->cost_models->pdata[i];
        if (cost_model_is_shown(model))
            print_model(screen, report->timeline, model);
    }
}

static void print_brief_model(struct screen *screen, const struct cost_model *model)
{
    screen_print(screen, STYLE_PLAIN, "A %s takes ",
                 describe_kind(model->action, model->mode).text);
    screen_print(screen, STYLE_BOLD, "%s + bytes / %s",
                 format_duration(whole(model->total.fixed_ns)).text,
                 format_rate(line_rate(&model->total)).text);
    screen_print(screen, STYLE_DIM, ", by the cost model of %s",
                 format_counted(model->operations->len, "run").text);
    screen_end_line(screen);
}

void text_brief_cost_models(struct screen *screen, const struct report *report)
{
    for (guint i = 0; i < report->cost_models->len; i++) {
        const struct cost_model *model = report->cost_models->pdata[i];
        if (model->fitted)
            print_brief_model(screen, model);
        else if (cost_model_is_shown(model) && model->has_sizes)
            screen_paragraph(screen, STYLE_PLAIN, 0,
                             "A %s has no cost model: its %s are " TOO_SCATTERED ".",
                             describe_kind(model->action, model->mode).text,
                             format_counted(model->operations->len, "run").text);
        for (enum input input = 0; input < INPUT_COUNT; input++) {
            if (input == INPUT_SIZE || model->factors[input].verdict == VERDICT_NOT_VARIED)
                continue;
            if (!model->fitted)
                screen_print(screen, STYLE_PLAIN, "%-10s", action_name(model->action));
            print_factor(screen, input, &model->factors[input]);
        }
    }
}

static void print_prediction(struct screen *screen, const struct prediction *prediction)
{
    const struct cost_model *model = prediction->model;
    screen_print(screen, STYLE_PLAIN, "  %s: ", describe_kind(model->action, model->mode).text);
    screen_print(screen, STYLE_BOLD, "%s", describe_prediction(prediction).text);
    screen_print(screen, STYLE_DIM, ", %s", describe_model_basis(model).text);
    screen_end_line(screen);
}

void text_predictions(struct screen *screen, const struct report *report)
{
    const GArray *predictions = report->predictions;
    if (!predictions->len)
        return;
    screen_heading(screen, describe_predictions(predictions).text);
    for (guint i = 0; i < predictions->len; i++)
        print_prediction(screen, &g_array_index(predictions, struct prediction, i));
    g_autoptr(GPtrArray) caveats = prediction_caveats(predictions);
    for (guint i = 0; i < caveats->len; i++)
        screen_paragraph(screen, STYLE_YELLOW, 2, "%s", (const char *)caveats->pdata[i]);
}
