/*
 * Takes out of events all that names a host, a process or a file. Equal values get equal stand-ins,
 * so the events still make the same timeline.
 */
#pragma once

#include <glib.h>

#include "tracepoints/events.h"

typedef struct redactor Redactor;

struct redactor *redactor_new(void);
void redactor_free(struct redactor *redactor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Redactor, redactor_free)

/* `context` is a redactor, and the new texts last as long as the redactor. */
void redactor_edit(void *context, struct event *event);
