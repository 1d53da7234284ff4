/* What a command tells the user beside its output. */
#pragma once

#include <glib.h>

/* One line on stderr, after "ckscope: ". */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The text, quoted where a shell needs that, for a command that the user is told to run. */
char *shell_word(const char *text);
