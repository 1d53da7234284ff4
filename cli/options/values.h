/* Values that several commands take. `what` names the value in a message: "--pid", "PID". */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"

bool parse_pid(const char *what, const char *text, pid_t *pid, GError **error);

/* Finds `word` among `choices` ("a|b|c"), the value of `option` ("--format"), in any case. */
bool parse_choice(const char *option, const char *choices, const char *word, int *index,
                  GError **error);

/* "10s", "500 ms", "2min", "1.5h", "1h 30m", "3 days", or plain seconds. */
bool parse_duration(const char *text, int64_t *ns);

/* A duration from 1 ms to 24 h. */
bool parse_timeout(const char *what, const char *text, int64_t *ns, GError **error);

/* Whether the word is the unit of a duration. */
bool is_time_unit(const char *word);
