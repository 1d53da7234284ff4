#include "cli/commands/commands.h"

#include "cli/options/spelling.h"

/* clang-format off */
const struct command *const commands[] = {
    &probe_command,
    &record_command,
    &report_command,
    &export_command,
    &compare_command,
    &watch_command,
    &doctor_command,
    &status_command,
    &suspend_command,
    &resume_command,
    &run_command,
    &snapshot_command,
    &restore_command,
    &inspect_command, &push_command, &pull_command,
    &mark_command,
    NULL,
};
/* clang-format on */

const struct command *running_command;

const struct command *command_find(const char *name, GError **error)
{
    struct spelling spelling = {.typed = name};
    for (const struct command *const *command = commands; *command; command++) {
        if (g_str_equal((*command)->name, name))
            return *command;
        spelling_consider(&spelling, (*command)->name);
    }
    if (spelling.nearest)
        (void)fail_usage(error, "unknown command '%s'; did you mean '%s'?", name, spelling.nearest);
    else
        (void)fail_usage(error, "unknown command '%s'; see 'ckscope --help'", name);
    return NULL;
}
