/*
 * The driver's two versions. They differ under forward compatibility, where a newer libcuda runs on
 * an older kernel module.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define DRIVER_VERSION_SIZE 64

/* How the name of the library starts, whatever its version. */
#define DRIVER_PREFIX "libcuda.so"

/* How the stand-in driver's version ends. */
#define REPLAY_SUFFIX "-replay"

/*
 * `library` leads, through any links, to a file such as libcuda.so.580.178.04. False, with
 * `version` untouched, where the name has no version: someone may have copied the file to
 * libcuda.so.1.
 */
bool driver_version_of(const char *library, char *version, size_t size);

/* The kernel module under the library of that version. Empty if unknown, and under the stand-in. */
void driver_module_version(const char *library_version, char *version, size_t size);

/* Whether boost and the store act with that library without being forced to. */
bool driver_suits_boost(const char *library_version);
