#include "cli/doctor/verdict.h"

#include "analysis/render/screen.h"

#define TOPIC_COLUMN 9
#define FINDING_COLUMN 25

static unsigned problems;

G_GNUC_PRINTF(5, 0)
static void print(enum style style, const char *grade, const char *topic, const char *remedy,
                  const char *format, va_list arguments)
{
    struct screen screen = screen_open(stdout);
    g_autofree char *finding = g_strdup_vprintf(format, arguments);
    screen_print(&screen, style, "%s", grade);
    screen_tab(&screen, TOPIC_COLUMN);
    screen_print(&screen, STYLE_PLAIN, "%s", topic);
    screen_tab(&screen, FINDING_COLUMN);
    screen_paragraph(&screen, STYLE_PLAIN, FINDING_COLUMN, "%s", finding);
    if (remedy) {
        screen_tab(&screen, FINDING_COLUMN);
        screen_paragraph(&screen, STYLE_CYAN, FINDING_COLUMN, "Remedy: %s", remedy);
    }
    fflush(stdout);
}

void verdict_ok(const char *topic, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(STYLE_PLAIN, "ok", topic, NULL, format, arguments);
    va_end(arguments);
}

void verdict_warning(const char *topic, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(STYLE_YELLOW, "warning", topic, remedy, format, arguments);
    va_end(arguments);
}

void verdict_problem(const char *topic, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(STYLE_RED, "problem", topic, remedy, format, arguments);
    va_end(arguments);
    problems++;
}

void verdict_unknown(const char *topic, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print(STYLE_YELLOW, "unknown", topic, remedy, format, arguments);
    va_end(arguments);
}

void verdict_add_problems(unsigned count)
{
    problems += count;
}

unsigned verdict_problem_count(void)
{
    return problems;
}
