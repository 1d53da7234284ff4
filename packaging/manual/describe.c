/*
 * describe man|bash TEMPLATE OUTPUT
 *
 * Fills the templates of the man page and the bash completion from the commands' declarations.
 */
#include "cli/commands/help.h"
#include "cli/options/command.h"
#include "cli/process/say.h"

static void add_roff(GString *out, const char *before, const char *text)
{
    g_autoptr(GString) escaped = g_string_new(text);
    g_string_replace(escaped, "\\", "\\e", 0);
    g_string_replace(escaped, "-", "\\-", 0);
    g_string_replace(escaped, "'", "\\(aq", 0);
    g_string_replace(escaped, "\n\n", "\n", 0);
    g_string_replace(escaped, "\n", "\n.PP\n\\&", 0);
    g_string_append_printf(out, "%s\\&%s\n", before, escaped->str);
}

static void describe_for_man(GString *out, const struct command *command)
{
    g_autofree char *synopsis = help_synopsis(command);
    g_autofree char *summary = g_strconcat(command->summary, ".", NULL);
    add_roff(out, ".SS ", synopsis);
    add_roff(out, "", summary);
    add_roff(out, ".PP\n", command->description);

    for (const GOptionEntry *option = command->options; option->long_name; option++) {
        g_autofree char *label = help_option_label(option);
        add_roff(out, ".TP\n.B ", label);
        add_roff(out, "", option->description);
    }
    g_string_append(out, ".PP\nExamples:\n");
    for (const struct example *example = command->examples; example->command_line; example++) {
        add_roff(out, ".TP\n", example->command_line);
        add_roff(out, "", example->purpose);
    }
}

static void describe_for_bash(GString *out, const struct command *command)
{
    g_string_append_printf(out, "_ckscope_operands[%s]='%s'\n", command->name,
                           command->operands ? command->operands : "");
    for (const GOptionEntry *option = command->options; option->long_name; option++) {
        const char *value = option->arg_description ? option->arg_description : "";
        g_string_append_printf(out, "_ckscope_options['%s --%s']='%s'\n", command->name,
                               option->long_name, value);
        if (option->short_name)
            g_string_append_printf(out, "_ckscope_options['%s -%c']='%s'\n", command->name,
                                   option->short_name, value);
    }
}

static bool fill(bool man, const char *template_path, const char *output_path, GError **error)
{
    g_autofree char *template = NULL;
    if (!g_file_get_contents(template_path, &template, NULL, error))
        return false;

    g_autoptr(GString) description = g_string_new(NULL);
    for (const struct command *const *command = commands; *command; command++)
        (man ? describe_for_man : describe_for_bash)(description, *command);

    g_autoptr(GString) page = g_string_new(template);
    g_string_replace(page, man ? "@COMMANDS@\n" : "# @COMMANDS@\n", description->str, 0);
    g_string_replace(page, "@VERSION@", CKSCOPE_VERSION, 0);
    return g_file_set_contents(output_path, page->str, -1, error);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    if (argc == 4 && fill(g_str_equal(argv[1], "man"), argv[2], argv[3], &error))
        return STATUS_DONE;
    say("%s", error ? error->message : "usage: describe man|bash TEMPLATE OUTPUT");
    return STATUS_FAILED;
}
