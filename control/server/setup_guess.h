/*
 * Guesses the setup from the environment, for a process whose setup page cannot be read. Either its
 * preload is of release 1.1.0 or older, or the kernel keeps us out of its memory.
 */
#pragma once

#include "common/setup_page.h"
#include "control/server/process.h"

void setup_guess(pid_t pid, bool has_loaded_lttng, struct setup_page *page);
