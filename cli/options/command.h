/*
 * How a command declares itself. Parsing, --help, the man page and the bash completion are all made
 * from this declaration.
 */
#pragma once

#include "common/error.h"

struct example {
    const char *command_line;
    const char *purpose;
};

struct command {
    const char *name;
    const char *summary;     /* one short line, with a capital and no full stop */
    const char *description; /* paragraphs, each on one line: they are wrapped when shown */

    /* A word for each operand ("DIR_A DIR_B", "DIR..."), COMMAND_OPERANDS, or NULL for none. */
    const char *operands;

    /* What may follow "--", for another program ("CRIU OPTIONS"). It comes after the operands. */
    const char *passed_on;

    /*
     * Ended by G_OPTION_ENTRY_NULL. Name a value DIR, FILE or PATH to have paths completed, or
     * "a|b|c" to have those words completed. A value is a G_OPTION_ARG_STRING, which must be ASCII,
     * a G_OPTION_ARG_FILENAME, which may hold any byte, or an array of either. Its variable starts
     * as NULL.
     */
    const GOptionEntry *options;

    const struct example *examples; /* ended by {0} */

    bool reads_traces; /* its operands are traces, whose size decides how much memory it needs */

    /*
     * Runs with the options set and the right number of operands. An error is printed as one line,
     * and its code is the exit status.
     */
    bool (*run)(char **operands, GError **error);
};

/* A program and its arguments. Our own options end at its first word. */
#define COMMAND_OPERANDS "-- COMMAND..."

static inline bool command_runs_program(const struct command *command)
{
    return g_strcmp0(command->operands, COMMAND_OPERANDS) == 0;
}

/* clang-format off */
#define VERBOSE_OPTION(flag)                                                                       \
    {"verbose", 'v', 0, G_OPTION_ARG_NONE, &(flag),                                                \
     "Report every operation, finding, rank, call and stack, where the default is one screen", NULL}
/* clang-format on */
