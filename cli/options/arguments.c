/*
 * Reads a command's words into the variables that its options name. GLib's own parser would take
 * "--json" for the file of a bare --html, and turn boost on for --boost=0.
 */
#include "cli/options/arguments.h"

#include <string.h>

#include "cli/options/dates.h"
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
    if (g_str_equal(option->arg_description, "TIME") && continues_date(word))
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

/* A list gains the value. Any other option keeps the last value that it was given. */
static void store_value(const GOptionEntry *option, char *value)
{
    if (option->arg == G_OPTION_ARG_STRING_ARRAY || option->arg == G_OPTION_ARG_FILENAME_ARRAY) {
        char ***list = option->arg_data;
        unsigned count = *list ? g_strv_length(*list) : 0;
        *list = g_renew(char *, *list, count + 2);
        (*list)[count] = value;
        (*list)[count + 1] = NULL;
    } else {
        g_assert(option->arg == G_OPTION_ARG_STRING || option->arg == G_OPTION_ARG_FILENAME);
        g_free(*(char **)option->arg_data);
        *(char **)option->arg_data = value;
    }
}

/* Takes an option and its value from `*rest`. */
static bool take_option(const struct command *command, char ***rest, GError **error)
{
    const char *word = *(*rest)++, *equals = strchr(word, '=');
    g_autofree char *name = g_strndup(word, strcspn(word, "="));
    const GOptionEntry *option = find_in(command->options, name) ?: find_in(common_options, name);
    if (!option)
        return refuse_option(command, name, error);

    if (option->arg == G_OPTION_ARG_NONE) {
        *(gboolean *)option->arg_data = TRUE;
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
    store_value(option, g_strdup(value->str));
    return check_value(option, name, value->str, error);
}

/* Only the first `count` words are operands. The others are passed on to another program. */
static bool check_operands(const struct command *command, char **operands, unsigned count,
                           GError **error)
{
    if (command_runs_program(command))
        return (count && *operands[0]) ||
               fail_usage(error, "%s needs a COMMAND to run, as in '%s'", command->name,
                          command->examples[0].command_line);

    g_auto(GStrv) names = g_strsplit(command->operands ? command->operands : "", " ", -1);
    unsigned wanted = g_strv_length(names);
    for (unsigned i = 0; i < wanted; i++) {
        if (i >= count || !*operands[i])
            return fail_usage(error, "%s needs %s, as in '%s'", command->name, names[i],
                              command->examples[0].command_line);
    }
    return count == wanted || (wanted && g_str_has_suffix(names[wanted - 1], "...")) ||
           fail_usage(error, "unexpected argument '%s'; see 'ckscope %s --help'", operands[wanted],
                      command->name);
}

char **arguments_parse(const struct command *command, char **words, bool *wants_help,
                       GError **error)
{
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    while (*words && !g_str_equal(*words, "--") &&
           (is_option(*words) || !command_runs_program(command))) {
        if (!is_option(*words))
            g_ptr_array_add(operands, *words++);
        else if (!take_option(command, &words, error))
            return NULL;
    }
    unsigned before_dashes = operands->len;
    for (words += g_strcmp0(*words, "--") == 0; *words; words++)
        g_ptr_array_add(operands, *words);
    unsigned count = command->passed_on ? before_dashes : operands->len;
    g_ptr_array_add(operands, NULL);

    *wants_help = help;
    char **all = (char **)operands->pdata;
    return help || check_operands(command, all, count, error) ? g_strdupv(all) : NULL;
}
