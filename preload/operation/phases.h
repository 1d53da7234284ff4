/* Divides a traced operation into phases by what the driver calls. Outside one it does nothing. */
#pragma once

#include "preload/operation/request.h"

void phases_begin(struct event_origin origin, const struct request *request);
void phases_end(void);
void phases_forget_parent(void);

/* From any thread. `kind` is allocate, copy or free. */
void phases_enter(enum phase_kind kind);
void phases_count_bytes(enum phase_kind kind, uint64_t bytes);

/* If `kind` is the current phase, moves on to the driver's other work. */
void phases_leave(enum phase_kind kind);

/* The operation's own thread calls a device, and so no longer drains, or copies by itself. */
void phases_saw_device_call(void);

void phases_charge_tracer(int64_t ns);
