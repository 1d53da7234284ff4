/*
 * For a process whose page cannot be read: its preload is of release 1.1.0 or older, or the
 * kernel keeps a user out of another process's memory. Its environment is the next best thing.
 */
#pragma once

#include "common/setup_page.h"
#include "control/server/process.h"

void setup_guess(pid_t pid, bool has_loaded_lttng, struct setup_page *page);
