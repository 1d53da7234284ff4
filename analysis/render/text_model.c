/* The cost models, and what they predict. */
#include "analysis/render/text_sections.h"

/* Beyond this multiple of the largest size measured, a prediction comes with a warning. */
#define FAR_REACH 2

static void print_line(struct screen *screen, enum style style, const char *name,
                       const struct line *line)
{
    struct words rate = {"-"};
    if (line->ns_per_byte > 0)
        rate = words_printf("%s", format_rate(line_rate(line)).text);
    screen_print(screen, style, "  %-9s %9s %11s %9s", name,
                 format_duration(whole(line->fixed_ns)).text, rate.text,
                 line->spread_ns < 0 ? "-" : format_duration(whole(line->spread_ns)).text);
    screen_end_line(screen);
}

/* Less than a microsecond is what rounding leaves of a fixed cost that was held at zero. */
static bool bends_upward(const struct cost_model *model)
{
    return model->fitted && model->total.fixed_ns < NS_PER_US;
}

static void print_lines(struct screen *screen, const struct cost_model *model)
{
    screen_print(screen, STYLE_DIM, "  %-9s %9s %11s %9s", "", "fixed", "rate", "spread");
    screen_end_line(screen);
    for (enum phase_kind kind = 0; kind < PHASE_KINDS; kind++)
        if (model->phases[kind].points)
            print_line(screen, STYLE_PLAIN, phase_kind_name(kind), &model->phases[kind]);
    print_line(screen, STYLE_BOLD, "total", &model->total);
    if (bends_upward(model))
        screen_paragraph(
            screen, STYLE_DIM, 2,
            "The fixed cost is held at zero, because larger runs were slower per byte.");
}

static struct words describe_range(enum input input, const struct factor *factor)
{
    if (input == INPUT_SIZE)
        return words_printf("%s to %s", format_size(factor->lowest).text,
                            format_size(factor->highest).text);
    return words_printf("%s to %s", format_count(factor->lowest).text,
                        format_count(factor->highest).text);
}

static void print_factor(struct screen *screen, enum input input, const struct factor *factor)
{
    static const char *const verdicts[] = {
        [VERDICT_NOT_VARIED] = "not varied",
        [VERDICT_MATTERS] = "matters",
        [VERDICT_NO_EFFECT] = "does not matter",
        [VERDICT_UNCLEAR] = "unclear",
    };
    screen_print(screen, STYLE_PLAIN, "  %-12s", input_name(input));
    screen_print(screen, factor->verdict == VERDICT_MATTERS ? STYLE_BOLD : STYLE_PLAIN, "%s",
                 verdicts[factor->verdict]);
    if (factor->verdict != VERDICT_NOT_VARIED) {
        screen_print(screen, STYLE_PLAIN, ": %s changes the time by %s; ",
                     describe_range(input, factor).text, format_share(factor->effect).text);
        if (factor->noise < 0)
            screen_print(screen, STYLE_PLAIN, "--repeat would tell the noise");
        else
            screen_print(screen, STYLE_PLAIN, "repeats vary by %s",
                         format_share(factor->noise).text);
    }
    screen_end_line(screen);
}

static bool any_input_varied(const struct cost_model *model)
{
    for (enum input input = 0; input < INPUT_COUNT; input++)
        if (model->factors[input].verdict != VERDICT_NOT_VARIED)
            return true;
    return false;
}

static void print_model(struct screen *screen, const struct timeline *timeline,
                        const struct cost_model *model)
{
    screen_heading(screen, words_printf("Cost model of a %s, from %s%s",
                                        describe_kind(model->action, model->mode).text,
                                        format_counted(model->operations->len, "run").text,
                                        model->fitted ? ": time = fixed + bytes / rate" : "")
                               .text);
    if (model->fitted) {
        print_lines(screen, model);
        screen_end_line(screen);
        text_plot(screen, model, operation_link(timeline, model->operations->pdata[0]));
    }
    if (!any_input_varied(model))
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
        if (model->fitted || any_input_varied(model))
            print_model(screen, report->timeline, model);
    }
}

static void print_prediction(struct screen *screen, const struct prediction *prediction)
{
    const struct cost_model *model = prediction->model;
    screen_print(screen, STYLE_PLAIN, "  %s: ", describe_kind(model->action, model->mode).text);
    screen_print(screen, STYLE_BOLD, "about %s", format_duration(prediction->duration_ns).text);
    if (prediction->spread_ns >= 0)
        screen_print(screen, STYLE_PLAIN, " +/- %s", format_duration(prediction->spread_ns).text);
    if (model->action == ACTION_CHECKPOINT)
        screen_print(screen, STYLE_PLAIN, " and %s (%s) of host memory",
                     format_bytes(prediction->host_bytes).text,
                     format_size(prediction->host_bytes).text);
    screen_print(screen, STYLE_DIM, ", %s %s", model->fitted ? "fitted to" : "scaled from",
                 format_counted(model->operations->len, "run").text);
    screen_end_line(screen);
}

static void print_assumptions(struct screen *screen, const GArray *predictions)
{
    bool one_size = false;
    bool context_unknown = false;
    bool outgrown = false;
    double reach = 0;
    for (guint i = 0; i < predictions->len; i++) {
        const struct prediction *prediction = &g_array_index(predictions, struct prediction, i);
        one_size |= !prediction->model->fitted;
        context_unknown |= prediction->model->context_bytes < 0;
        outgrown |= bends_upward(prediction->model) && prediction->reach > 1;
        reach = MAX(reach, prediction->reach);
    }
    if (one_size)
        screen_paragraph(
            screen, STYLE_YELLOW, 2,
            "A scaled figure is rough. It comes from one size, or from runs too scattered to "
            "show a rate, so it assumes that "
            "allocate, copy and free grow with the bytes and that the rest is "
            "fixed. For a fit, run `ckscope probe --size 1G,2G,4G --repeat 3`.");
    if (outgrown)
        screen_paragraph(
            screen, STYLE_YELLOW, 2,
            "Larger runs were slower per byte, so the true time may lie well above this.");
    if (context_unknown)
        screen_paragraph(screen, STYLE_DIM, 2,
                         "The size is taken as all that the process holds, its context included, "
                         "as nvidia-smi shows it.");
    if (reach > FAR_REACH)
        screen_paragraph(screen, STYLE_DIM, 2,
                         "That is %.3g times the most that was measured, so it may be off by more "
                         "than the runs' scatter. It holds only while the host has that much "
                         "memory free.",
                         reach);
}

void text_predictions(struct screen *screen, const struct report *report)
{
    const GArray *predictions = report->predictions;
    if (!predictions->len)
        return;
    uint64_t size = g_array_index(predictions, struct prediction, 0).device_bytes;
    screen_heading(screen, words_printf("Prediction for %s of device memory (not a measurement)",
                                        format_size(size).text)
                               .text);
    for (guint i = 0; i < predictions->len; i++)
        print_prediction(screen, &g_array_index(predictions, struct prediction, i));
    print_assumptions(screen, predictions);
}
