#include "cli/commands/help.h"

#include "analysis/render/screen.h"

#define OPTION_COLUMN 28
#define COMMAND_COLUMN 12
#define PURPOSE_COLUMN 6

char *help_option_label(const GOptionEntry *option)
{
    GString *label = g_string_new(NULL);
    if (option->short_name)
        g_string_append_printf(label, "-%c, ", option->short_name);
    g_string_append_printf(label, "--%s", option->long_name);
    if (option->arg_description)
        g_string_append_printf(label, " %s", option->arg_description);
    return g_string_free(label, FALSE);
}

char *help_synopsis(const struct command *command)
{
    g_autofree char *rest =
        command->passed_on ? g_strdup_printf("[-- %s]", command->passed_on) : NULL;
    return g_strjoin(" ", "ckscope", command->name, "[OPTIONS]", command->operands, rest, NULL);
}

/* The text starts at `column`: beside the label, or below it if the label is too long. */
static void print_entry(struct screen *screen, const char *label, int column, const char *text)
{
    screen_print(screen, STYLE_PLAIN, "  %s", label);
    if (screen->column + 2 > column)
        screen_end_line(screen);
    screen_tab(screen, column);
    screen_paragraph(screen, STYLE_PLAIN, column, "%s", text);
}

static void print_introduction(struct screen *screen, const char *synopsis, const char *summary)
{
    screen_paragraph(screen, STYLE_PLAIN, 0, "Usage: %s", synopsis);
    screen_end_line(screen);
    screen_paragraph(screen, STYLE_PLAIN, 0, "%s.", summary);
}

static void print_example(struct screen *screen, const struct example *example)
{
    print_entry(screen, example->command_line, PURPOSE_COLUMN, example->purpose);
}

void help_print_overview(void)
{
    struct screen screen = screen_open(stdout);
    print_introduction(&screen, "ckscope COMMAND [OPTIONS]", CKSCOPE_DESCRIPTION);

    screen_heading(&screen, "Commands:");
    for (const struct command *const *command = commands; *command; command++)
        print_entry(&screen, (*command)->name, COMMAND_COLUMN, (*command)->summary);

    screen_heading(&screen, "Options:");
    print_entry(&screen, "-h, --help", OPTION_COLUMN, "Show this help, or after a command its own");
    print_entry(&screen, "--version", OPTION_COLUMN, "Show the version");

    screen_heading(&screen, "Examples:");
    for (const struct command *const *command = commands; *command; command++)
        print_example(&screen, (*command)->examples);
}

void help_print_command(const struct command *command)
{
    struct screen screen = screen_open(stdout);
    g_autofree char *synopsis = help_synopsis(command);
    print_introduction(&screen, synopsis, command->summary);

    g_auto(GStrv) paragraphs = g_strsplit(command->description, "\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        if (!**paragraph)
            continue;
        screen_end_line(&screen);
        screen_paragraph(&screen, STYLE_PLAIN, 0, "%s", *paragraph);
    }

    screen_heading(&screen, "Options:");
    for (const GOptionEntry *option = command->options; option->long_name; option++) {
        g_autofree char *label = help_option_label(option);
        print_entry(&screen, label, OPTION_COLUMN, option->description);
    }
    print_entry(&screen, "-h, --help", OPTION_COLUMN, "Show this help");

    screen_heading(&screen, "Examples:");
    for (const struct example *example = command->examples; example->command_line; example++)
        print_example(&screen, example);
}
