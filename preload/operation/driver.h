/* The loaded libcuda. A GPU-sharing layer may have taken its name, so there can be several. */
#pragma once

#include "common/loaded_object.h"

/* Whether the object is a libcuda, by its file's name or its soname, that has yet to be bound. */
bool driver_is_new(const struct loaded_object *object);

/*
 * Learns the library's version, and gives `learn_functions` each handle of dlsym's that may define
 * its functions. Of threads that arrive together, one gets true.
 */
bool driver_bind(const struct loaded_object *libcuda, void (*learn_functions)(void *handle));

bool driver_is_loaded(void);

/* It takes no lock, so a signal's handler may ask. */
bool driver_contains(const void *address);

/*
 * The library's version, such as "580.178.04", or else the kernel module's; empty if neither is
 * known.
 */
const char *driver_version(void);

/* The kernel module's version, which decides an ioctl's layout, or else the library's. */
const char *driver_ioctl_version(void);
