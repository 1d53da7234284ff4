/* Where the host comes by the wrappers: in its import slots, and from dlsym. */
#pragma once

#include "common/loaded_object.h"

/* The object must be relocated, and its constructors begun. */
void lookup_wrap_imports(const struct loaded_object *object);
