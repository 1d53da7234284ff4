/* The sink that is plain files. It holds one fd, and only while some thread has it open. */
#pragma once

#include <stddef.h>

#include "tracepoints/events.h"
#include "tracepoints/identity.h"

/* Whether the environment names a folder. */
bool spool_configure(void);

/* The same for the folder that stands in for LTTng. */
bool spool_configure_fallback(void);

/* With its parents. A new file does this too, and is where a failure is announced. */
bool spool_make_folder(void);

/* For the preload. It keeps the fd clear of a host's dup2(), which our own programs need not pay
 * for. */
void spool_prepare_for_host(void);

/* While set, this thread neither announces an outage nor counts an opening that it missed. */
void spool_set_quiet(bool quiet);

bool spool_open(const struct identity *identity);
void spool_close(void);
void spool_emit(const struct event *event);

/* Describes a loss that the spool does not show yet, once. Returns its gaps, or 0 for none. */
uint64_t spool_take_loss(char *text, size_t size);

/* -1 while it is closed. */
int spool_fd(void);

/* The next opening starts a new file, and tells of no earlier loss. */
void spool_forget_file(void);
