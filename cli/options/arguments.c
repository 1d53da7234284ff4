/*
 * GLib stores the options' values, but would take "--json" for the file of a bare --html, and turn
 * boost on for --boost=0. So the words are sorted here first, and it gets each as --name[=value].
 */
#include "cli/options/arguments.h"

#include <string.h>

#include "cli/options/moments.h"
#include "cli/options/spelling.h"
#include "cli/options/values.h"

static gboolean help;
static const GOptionEntry common_options[] = {
    {"help", 'h', 0, G_OPTION_ARG_NONE, &help, NULL, NULL},
    G_OPTION_ENTRY_NULL,
};

/* "-" names standard output, and "-5" is a value, if a bad one. */
static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] && !g_ascii_isdigit(word[1]);
}

static const GOptionEntry *find_in(const GOptionEntry *options, const char *name)
{
    for (const GOptionEntry *option = options; option->long_name; option++) {
        if (name[1] == '-' ? g_str_equal(name + 2, option->long_name)
                           : strlen(name) == 2 && name[1] == option->short_name)
            return option;
    }
    return NULL;
}

static bool refuse_option(const struct command *command, const char *name, GError **error)
{
    struct spelling spelling = {.typed = name + strspn(name, "-")};
    for (const GOptionEntry *option = command->options; option->long_name; option++)
        spelling_consider(&spelling, option->long_name);
    spelling_consider(&spelling, common_options->long_name);

    if (spelling.nearest)
        return fail_usage(error, "unknown option '%s'; did you mean '--%s'?", name,
                          spelling.nearest);
    return fail_usage(error, "unknown option '%s'; see 'ckscope %s --help'", name, command->name);
}

/* The shell splits `--size 4 GB`, `--timeout 10 s`, `--since 2 days ago` and `--size 1G, 2G`. */
static bool continues(const GOptionEntry *option, const GString *value, const char *word)
{
    if (!word || is_option(word) || !value->len)
        return false;
    char last = value->str[value->len - 1];
    if (strstr(option->arg_description, ",...") && (last == ',' || *word == ','))
        return true;
    if (g_str_equal(option->arg_description, "TIME") && continues_moment(word))
        return true;
    if (g_strv_contains((const char *[]){"DURATION", "TIME", NULL}, option->arg_description) ||
        g_str_equal(option->long_name, "last"))
        return g_ascii_isdigit(last) && is_time_unit(word);
    return g_str_has_prefix(option->arg_description, "SIZE") && g_ascii_isdigit(last) &&
           g_regex_match_simple("^[kmgt]i?b?(,|$)", word, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static bool check_value(const GOptionEntry *option, const char *name, const char *value,
                        GError **error)
{
    if (option->arg == G_OPTION_ARG_FILENAME || option->arg == G_OPTION_ARG_FILENAME_ARRAY)
        return *value || fail_usage(error, "%s is empty; name a %s", name, option->arg_description);
    return g_str_is_ascii(value) ||
           fail_usage(error, "%s cannot be '%s', which is not plain ASCII; type it again", name,
                      value);
}

/* Takes an option and its value from `*rest`. */
static bool take_option(const struct command *command, char ***rest, GStrvBuilder *options,
                        GError **error)
{
    const char *word = *(*rest)++, *equals = strchr(word, '=');
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    const GOptionEntry *option = find_in(command->options, name) ?: find_in(common_options, name);
    if (!option)
        return refuse_option(command, name, error);

    if (option->arg == G_OPTION_ARG_NONE) {
        g_strv_builder_add(options, name);
        return !equals ||
               fail_usage(error, "%s takes no value; give it alone, or not at all", name);
    }
    if (!equals && (!**rest || is_option(**rest)))
        return fail_usage(error, "missing argument for %s; write '%s %s'", name, name,
                          option->arg_description);

    g_autoptr(GString) value = g_string_new(equals ? equals + 1 : *(*rest)++);
    const char *space = g_str_equal(option->arg_description, "TIME") ? " " : "";
    while (continues(option, value, **rest))
        g_string_append_printf(value, "%s%s", space, *(*rest)++);
    g_autofree char *whole = g_strdup_printf("--%s=%s", option->long_name, value->str);
    g_strv_builder_add(options, whole);
    return check_value(option, name, value->str, error);
}

static bool sort_words(const struct command *command, char **rest, GStrvBuilder *options,
                       GStrvBuilder *operands, GStrvBuilder *passed_on, GError **error)
{
    while (*rest && !g_str_equal(*rest, "--")) {
        if (is_option(*rest)) {
            if (!take_option(command, &rest, options, error))
                return false;
        } else if (command_runs_program(command)) {
            break;
        } else {
            g_strv_builder_add(operands, *rest++);
        }
    }
    g_strv_builder_addv(command->passed_on ? passed_on : operands,
                        (const char **)rest + (g_strcmp0(*rest, "--") == 0));
    return true;
}

static bool store_options(const struct command *command, GStrvBuilder *options, GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_add_main_entries(context, command->options, NULL);
    g_option_context_add_main_entries(context, common_options, NULL);
    g_auto(GStrv) words = g_strv_builder_end(options);
    return g_option_context_parse_strv(context, &words, error);
}

static bool check_operands(const struct command *command, char **operands, GError **error)
{
    if (command_runs_program(command))
        return (operands[0] && *operands[0]) ||
               fail_usage(error, "%s needs a COMMAND to run, as in '%s'", command->name,
                          command->examples[0].command_line);

    g_auto(GStrv) names = g_strsplit(command->operands ? command->operands : "", " ", -1);
    unsigned wanted = g_strv_length(names);
    for (unsigned i = 0; i < wanted; i++) {
        if (!operands[i] || !*operands[i])
            return fail_usage(error, "%s needs %s, as in '%s'", command->name, names[i],
                              command->examples[0].command_line);
    }
    return !operands[wanted] || (wanted && g_str_has_suffix(names[wanted - 1], "...")) ||
           fail_usage(error, "unexpected argument '%s'; see 'ckscope %s --help'", operands[wanted],
                      command->name);
}

char **arguments_parse(const struct command *command, char **words, bool *wants_help,
                       GError **error)
{
    g_autoptr(GStrvBuilder) options = g_strv_builder_new();
    g_autoptr(GStrvBuilder) others = g_strv_builder_new();
    g_autoptr(GStrvBuilder) passed_on = g_strv_builder_new();
    g_strv_builder_add(options, command->name);
    if (!sort_words(command, words, options, others, passed_on, error) ||
        !store_options(command, options, error))
        return NULL;

    g_auto(GStrv) operands = g_strv_builder_end(others);
    *wants_help = help;
    if (!help && !check_operands(command, operands, error))
        return NULL;
    g_auto(GStrv) rest = g_strv_builder_end(passed_on);
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();
    g_strv_builder_addv(all, (const char **)operands);
    g_strv_builder_addv(all, (const char **)rest);
    return g_strv_builder_end(all);
}
