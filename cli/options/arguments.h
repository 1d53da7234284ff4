#pragma once

#include "cli/options/command.h"

/*
 * Sets the command's options from the words after its name, and returns the operands. With --help,
 * the operands are not checked.
 */
char **arguments_parse(const struct command *command, char **words, bool *wants_help,
                       GError **error);
