/* Every command. To add one: a file in this folder, a line below, and a line in commands.c. */
#pragma once

#include "cli/options/command.h"

extern const struct command run_command;
extern const struct command probe_command;
extern const struct command record_command;
extern const struct command report_command;
extern const struct command export_command;
extern const struct command compare_command;
extern const struct command watch_command;
extern const struct command doctor_command;
extern const struct command status_command;
extern const struct command suspend_command;
extern const struct command resume_command;
extern const struct command snapshot_command;
extern const struct command restore_command;
extern const struct command push_command;
extern const struct command pull_command;
extern const struct command inspect_command;
extern const struct command mark_command;

/* In the order of --help, ended by NULL. */
extern const struct command *const commands[];

/* NULL until main() has found the command. */
extern const struct command *running_command;

const struct command *command_find(const char *name, GError **error);
