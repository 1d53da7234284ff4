#include "probe/program.h"

#include <locale.h>
#include <stdio.h>

static bool parse_options(char **argv, const char *summary, const GOptionEntry *options,
                          GError **error)
{
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(context, summary);
    g_option_context_add_main_entries(context, options, NULL);

    g_auto(GStrv) words = g_strdupv(argv);
    g_autoptr(GError) cause = NULL;
    if (!g_option_context_parse_strv(context, &words, &cause))
        return fail_usage(error, "%s; see --help", cause->message);
    return !words[1] || fail_usage(error, "unexpected argument '%s'; see --help", words[1]);
}

int program_main(char **argv, const char *summary, const GOptionEntry *options,
                 bool (*run)(GError **error))
{
    setlocale(LC_CTYPE, "");
    g_autoptr(GError) error = NULL;
    if (parse_options(argv, summary, options, &error) && run(&error))
        return STATUS_DONE;
    fprintf(stderr, "%s: %s\n", g_get_prgname(), error->message);
    return error->domain == CKSCOPE_ERROR ? error->code : STATUS_FAILED;
}

char *program_neighbour(const char *name)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program ? program : ".");
    return g_build_filename(folder, name, NULL);
}

bool program_open_driver(bool stand_in, GError **error)
{
    g_autofree char *path = stand_in ? program_neighbour("replay/" DRIVER_SONAME) : NULL;
    return driver_open(path, error);
}
