/*
 * A contact is what a caller does before it asks for an action, if it ever does: it looks for the
 * driver's thread, opens the target's pipes, says hello, and may ask for the state. Each thread has
 * its own contact.
 */
#pragma once

#include "tracepoints/events.h"

/* Whether the path is /proc/PID/fd/N. */
bool contact_is_pipe_path(const char *path);

/* Called before an open of such a path, and after any open. errno must still be the open's own. */
void contact_before_open(const char *path);
void contact_after_open(int fd);

void contact_before_fopen(const char *path);
void contact_closed(int fd);

/* Whether the fd is one of the target's pipes, in a contact that has not ended. */
bool contact_uses(int fd);

void contact_step(enum contact_step step);

/* `error` is an errno, or 0 if all was answered or the rest is not understood. */
void contact_end(int error);

/* Ends the contact, since a request follows. Returns the target's pid. */
int32_t contact_hand_over(void);
