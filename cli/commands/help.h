/* What --help prints, and the pieces of it that the man page shares. */
#pragma once

#include "cli/commands/commands.h"

void help_print_overview(void);
void help_print_command(const struct command *command);

/* "-o, --output DIR" */
char *help_option_label(const GOptionEntry *option);

/* "ckscope report [OPTIONS] DIR" */
char *help_synopsis(const struct command *command);
