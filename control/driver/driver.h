/* libcuda, loaded at run time so that ckscope builds and starts where there is none. */
#pragma once

#include "common/driver_version.h"
#include "common/error.h"
#include "control/driver/driver_types.h"

#define DRIVER_SONAME "libcuda.so.1"

/* The exit status where there is no GPU, on which `ckscope probe` falls back to the stand-in. */
#define STATUS_NO_GPU 4

struct driver {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): these arguments are declarations. */
#define FUNCTION(name, suffix, parameters) enum cuda_result(*name) parameters;
#include "control/driver/driver_api.def"
#undef FUNCTION
    char version[DRIVER_VERSION_SIZE]; /* as the library's file name gives it; empty if unknown */
    bool is_stand_in;
    int devices;
};

extern struct driver driver;

/*
 * Loads libcuda for a caller of the checkpoint API. `stand_in` is the path of the stand-in driver,
 * or NULL for the real one. Where there is no GPU, the error's code is STATUS_NO_GPU.
 */
bool driver_load(const char *stand_in, GError **error);

/* The same for work on the GPU: it needs every function, and initialises the driver. */
bool driver_open(const char *stand_in, GError **error);

bool driver_has_checkpoint_api(GError **error);

/* Makes the device's primary context the thread's own. */
bool driver_use_device(int ordinal, GError **error);
void driver_leave_device(int ordinal);

/* False, with "WHAT failed: CUDA_ERROR_... (N)", unless the result is a success. */
bool driver_check(enum cuda_result result, const char *what, GError **error);

#define DRIVER_CALL(error, function, ...)                                                          \
    driver_check(driver.function(__VA_ARGS__), #function, error)
