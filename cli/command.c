#include "cli/command.h"

#include <stdio.h>
#include <string.h>

#include "analysis/render/screen.h"
#include "cli/spelling.h"

/* clang-format off */
const struct command *const commands[] = {
    &probe_command,
    &record_command,
    &report_command,
    &export_command,
    &compare_command,
    &watch_command,
    &doctor_command,
    &status_command,
    &suspend_command,
    &resume_command,
    &snapshot_command,
    &restore_command,
    &mark_command,
    NULL,
};
/* clang-format on */

const struct command *command_find(const char *name, GError **error)
{
    struct spelling spelling = {.typed = name};
    for (const struct command *const *command = commands; *command; command++) {
        if (g_str_equal((*command)->name, name))
            return *command;
        spelling_consider(&spelling, (*command)->name);
    }
    if (spelling.nearest)
        (void)fail_usage(error, "unknown command '%s'; did you mean '%s'?", name, spelling.nearest);
    else
        (void)fail_usage(error, "unknown command '%s'; see 'ckscope --help'", name);
    return NULL;
}

bool command_runs_program(const struct command *command)
{
    return g_strcmp0(command->operands, COMMAND_OPERANDS) == 0;
}

bool parse_choice(const char *option, const char *choices, const char *word, int *index,
                  GError **error)
{
    g_auto(GStrv) names = g_strsplit(choices, "|", -1);
    for (int i = 0; names[i]; i++) {
        if (g_ascii_strcasecmp(names[i], word) == 0) {
            *index = i;
            return true;
        }
    }
    g_autofree char *list = g_strjoinv(", ", names);
    return fail_usage(error, "%s cannot be '%s'; choose one of %s", option, word, list);
}

char *shell_word(const char *text)
{
    const char *plain = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+./:@,";
    if (*text && !text[strspn(text, plain)])
        return g_strdup(text);

    g_autofree char *shown = printable(text, g_get_charset(NULL));
    if (g_str_equal(shown, text))
        return g_shell_quote(text);

    /* What cannot be shown as it is gets escapes that the shell undoes. */
    g_autofree char *escaped = g_strescape(text, NULL);
    g_autoptr(GString) quoted = g_string_new(escaped);
    g_string_replace(quoted, "'", "\\'", 0);
    return g_strdup_printf("$'%s'", quoted->str);
}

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
