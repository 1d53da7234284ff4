/*
 * The accelerator. It changes how a staging buffer is mapped, filled and freed, and nothing else.
 * Every function here may decline, and the driver's own call is then made.
 */
#pragma once

#include "preload/base/mapping.h"
#include "tracepoints/events.h"

void boost_configure(void);
bool boost_is_wanted(void);
void boost_attach(const char *libcuda_path);

/* Whether boost would act with that libcuda. It also publishes the answer. */
bool boost_meet_driver(const char *driver_version);

/* These enclose a checkpoint or restore. No thread or fd of boost's is left after the end. */
void boost_begin(const char *driver_version, int gpu_node);
void boost_end(struct event_boost *summary);

/* The driver's conversation is not the known one. Returns whether boost was asked for. */
bool boost_stay_out(const char *driver_version, struct event_boost *summary);

void *boost_map(const struct mapping *staging);
bool boost_copy(void *into, const void *from, size_t size);
bool boost_unmap(void *address, size_t length);

/* The driver unmaps or replaces the range itself. */
void boost_disown(void *address, size_t length);

void boost_forget_parent(void);
