#include "cli/process/say.h"

#include <stdio.h>
#include <string.h>

#include "analysis/render/screen.h"

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *safe = printable(line, g_get_charset(NULL));
    fflush(stdout);
    fprintf(stderr, "ckscope: %s\n", safe);
}

char *shell_word(const char *text)
{
    const char *plain = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+./:@,";
    if (*text && !text[strspn(text, plain)])
        return g_strdup(text);

    g_autofree char *shown = printable(text, g_get_charset(NULL));
    if (g_str_equal(shown, text))
        return g_shell_quote(text);

    /* Characters that cannot be printed get escapes that the shell undoes. */
    g_autofree char *escaped = g_strescape(text, NULL);
    g_autoptr(GString) quoted = g_string_new(escaped);
    g_string_replace(quoted, "'", "\\'", 0);
    return g_strdup_printf("$'%s'", quoted->str);
}
