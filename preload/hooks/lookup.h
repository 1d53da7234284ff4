/* Where the host gets our wrappers: in its import slots, and from dlsym. */
#pragma once

#include "common/loaded_object.h"

/* The object must be relocated, and its constructors begun. */
void lookup_wrap_imports(const struct loaded_object *object);

/* main.c */

/*
 * Attaches to libcuda if it is loaded and not yet attached. Until then, each call takes the
 * loader's lock.
 */
void look_for_driver(void);
