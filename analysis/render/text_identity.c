/* The labels, ranks and GPUs of the operations. */
#include "analysis/describe/describe.h"
#include "analysis/render/text_sections.h"

#define MOST_SERVERS 3

void text_labels(struct screen *screen, const char *labels)
{
    if (!*labels)
        return;
    if (screen->column + g_utf8_strlen(labels, -1) + strlen(" {}") > SCREEN_WIDTH) {
        screen_end_line(screen);
        screen_tab(screen, 1);
    }
    screen_print(screen, STYLE_CYAN, " {%s}", labels);
}

void text_servers(struct screen *screen, const struct timeline *timeline, bool verbose)
{
    g_autoptr(GPtrArray) servers = operations_by_labels(timeline);
    guint shown = verbose ? servers->len : MIN(servers->len, MOST_SERVERS);
    for (guint i = 0; i < shown; i++) {
        const GPtrArray *operations = servers->pdata[i];
        const struct operation *first = operations->pdata[0];
        g_autofree char *line = describe_identities(operations);
        const char *unnamed = servers->len == 1 ? "Traced" : "Without labels";
        if (*line)
            screen_paragraph(screen, STYLE_PLAIN, 0, "%s: %s",
                             *first->target->labels ? "Server" : unnamed, line);
    }
    if (shown < servers->len)
        screen_paragraph(screen, STYLE_DIM, 0, "And %s, which -v lists.",
                         format_counted(servers->len - shown, "more server").text);
}
