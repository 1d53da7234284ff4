/*
 * Noticing connections to a server before its snapshot, whose requests every replica would have in
 * its memory. One from this host that has ended cannot be told from those of the hooks.
 */
#pragma once

#include <sys/types.h>

#include "common/error.h"

struct visitors *visitors_begin(void);

/* Takes what the kernel has queued. Call it every so often. */
void visitors_collect(struct visitors *visitors);

/* The address of one that has connected to the tree below `server`, or NULL. No hook may run. */
char *visitors_find(struct visitors *visitors, pid_t server);

void visitors_end(struct visitors *visitors);
