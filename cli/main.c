#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/render/output.h"
#include "cli/commands/help.h"
#include "cli/options/arguments.h"
#include "cli/options/spelling.h"
#include "cli/process/install_paths.h"
#include "cli/process/say.h"

static const char *const help_words[] = {"--help", "-h", "help", NULL};
static const char *const version_words[] = {"--version", "-V", "version", NULL};

/*
 * ASan, preloaded for the user's program, is loaded into `record` too and starts at the first
 * malloc. That must not be the one in p11-kit's constructor (through libmicrohttpd), which holds
 * libc's locale lock: ASan's start would break the lock, and we would hang at exit.
 */
static void allocate_before_libraries(void)
{
    void *volatile first = malloc(1);
    free(first);
}

static void (*const preinit)(void)
    __attribute__((section(".preinit_array"), used)) = allocate_before_libraries;

static bool refuse_leading_option(const char *word, GError **error)
{
    struct spelling spelling = {.typed = word + strspn(word, "-")};
    spelling_consider(&spelling, "help");
    spelling_consider(&spelling, "version");
    if (spelling.nearest)
        return fail_usage(error, "unknown option '%s'; did you mean '--%s'?", word,
                          spelling.nearest);
    return fail_usage(error, "name a command before '%s'; see 'ckscope --help'", word);
}

/*
 * Otherwise a file or socket of ours would become fd 1 or 2, and get our messages. /dev/null is
 * opened for reading, so that a write still fails.
 */
static void fill_closed_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

static bool dispatch(char **arguments, GError **error)
{
    const struct command *command = command_find(arguments[0], error);
    bool wants_help = false;
    g_auto(GStrv) operands =
        command ? arguments_parse(command, arguments + 1, &wants_help, error) : NULL;
    if (!operands)
        return false;
    if (wants_help) {
        help_print_command(command);
        return true;
    }
    /* The user's program must get the user's environment. */
    if (!command_runs_program(command)) {
        fill_closed_streams();
        use_bundled_plugins();
        output_survive_size_limit();
    }
    running_command = command;
    return command->run(operands, error);
}

static bool show_help(const char *name, GError **error)
{
    if (!name || g_strv_contains(help_words, name)) {
        help_print_overview();
        return true;
    }
    const struct command *command = command_find(name, error);
    if (command)
        help_print_command(command);
    return command;
}

static bool run(char **arguments, GError **error)
{
    if (!arguments[0]) {
        help_print_overview();
        return fail_usage(error, "name a command");
    }
    if (g_strv_contains(help_words, arguments[0]))
        return show_help(arguments[1], error);
    if (g_strv_contains(version_words, arguments[0])) {
        puts("ckscope " CKSCOPE_VERSION);
        return true;
    }
    if (arguments[0][0] == '-')
        return refuse_leading_option(arguments[0], error);
    return dispatch(arguments, error);
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    /* The character set alone: numbers are read and written the same way everywhere. */
    setlocale(LC_CTYPE, "");

    g_autoptr(GError) error = NULL;
    if (run(argv + 1, &error) && output_flush(stdout, "the output", &error))
        return STATUS_DONE;
    say("%s", error->message);
    return error->domain == CKSCOPE_ERROR ? error->code : STATUS_FAILED;
}
