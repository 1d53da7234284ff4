/* libcuda, loaded at run time so that the probe builds and starts where there is none. */
#pragma once

#include "common/error.h"
#include "control/driver_types.h"

struct driver {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): these arguments are declarations. */
#define FUNCTION(name, suffix, parameters) enum cuda_result(*name) parameters;
#include "control/driver_api.def"
#undef FUNCTION
    char version[64]; /* as the library's file name gives it; empty if unknown */
    bool is_stand_in;
    int devices;
};

extern struct driver driver;

/* Loads and initialises it. Where there is no GPU, the error's code is STATUS_NO_GPU. */
bool driver_open(bool stand_in, GError **error);

bool driver_has_checkpoint_api(GError **error);

/* Makes the device's primary context the thread's own. */
bool driver_use_device(int ordinal, GError **error);
void driver_leave_device(int ordinal);

/* False, with "WHAT failed: CUDA_ERROR_... (N)", unless the result is a success. */
bool driver_check(enum cuda_result result, const char *what, GError **error);

#define DRIVER_CALL(error, function, ...)                                                          \
    driver_check(driver.function(__VA_ARGS__), #function, error)
