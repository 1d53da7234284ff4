#include "analysis/render/screen.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

/* Any space but one within a `command` or between a number and its unit. */
#define FOLDING_SPACE "`[^`]{1,60}`(*SKIP)(*FAIL)|\\d (?:[num]?s|[kMGT]i?B?)\\b(*SKIP)(*FAIL)| "

struct screen screen_open(FILE *stream)
{
    const char *no_color = g_getenv("NO_COLOR");
    return (struct screen){
        .stream = stream,
        .colour = isatty(fileno(stream)) && !(no_color && *no_color) &&
                  g_strcmp0(g_getenv("TERM"), "dumb") != 0,
        .unicode = g_get_charset(NULL),
    };
}

/* GLib's test already leaves out controls and format characters, such as bidi overrides. */
static bool is_printable(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);
    return g_unichar_isprint(character) && type != G_UNICODE_LINE_SEPARATOR &&
           type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *printable(const char *text, bool unicode)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *result = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        bool ascii = character < 0x80;
        if (is_printable(character) && (unicode || ascii))
            g_string_append_unichar(result, character);
        else
            g_string_append_printf(result, ascii ? "\\x%02x" : "\\u{%x}", character);
    }
    return g_string_free(result, false);
}

static int columns_of(const char *text)
{
    int columns = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        columns += g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
    }
    return columns;
}

static void put(struct screen *screen, enum style style, const char *safe_text)
{
    static const char *const codes[] = {
        [STYLE_BOLD] = "1",    [STYLE_DIM] = "2",   [STYLE_RED] = "1;31",
        [STYLE_YELLOW] = "33", [STYLE_CYAN] = "36",
    };
    if (screen->colour && style != STYLE_PLAIN)
        fprintf(screen->stream, "\033[%sm%s\033[0m", codes[style], safe_text);
    else
        fputs(safe_text, screen->stream);
    screen->column += columns_of(safe_text);
}

G_GNUC_PRINTF(2, 0)
static char *format_safely(const struct screen *screen, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    return printable(text, screen->unicode);
}

void screen_print(struct screen *screen, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = format_safely(screen, format, arguments);
    va_end(arguments);
    put(screen, style, text);
}

void screen_paragraph(struct screen *screen, enum style style, int indent, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = format_safely(screen, format, arguments);
    va_end(arguments);

    g_auto(GStrv) words = g_regex_split_simple(FOLDING_SPACE, text, 0, 0);
    for (char **word = words; *word; word++) {
        if (word > words && screen->column + 1 + columns_of(*word) > SCREEN_WIDTH)
            screen_end_line(screen);
        if (word > words || screen->column < indent)
            screen_tab(screen, indent);
        put(screen, style, *word);
    }
    screen_end_line(screen);
}

void screen_end_line(struct screen *screen)
{
    fputc('\n', screen->stream);
    screen->column = 0;
}

void screen_tab(struct screen *screen, int column)
{
    int spaces = MAX(column - screen->column, screen->column ? 1 : 0);
    fprintf(screen->stream, "%*s", spaces, "");
    screen->column += spaces;
}

void screen_heading(struct screen *screen, const char *title)
{
    screen_end_line(screen);
    screen_paragraph(screen, STYLE_BOLD, 0, "%s", title);
}

const char *screen_block(const struct screen *screen)
{
    return screen->unicode ? "\u2588" : "#";
}

void screen_bar(struct screen *screen, int column, int width, double share)
{
    int cells = (int)lround(CLAMP(share, 0, 1) * width);
    if (cells > 0)
        screen_tab(screen, column);
    for (int i = 0; i < cells; i++)
        screen_print(screen, STYLE_CYAN, "%s", screen_block(screen));
}
