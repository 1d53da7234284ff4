/* Time against bytes: the runs, the fitted line, and the line that the link would allow. */
#include <string.h>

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

void text_plot(struct screen *screen, const struct cost_model *model, struct link link)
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
