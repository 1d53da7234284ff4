#include "common/driver_version.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/sysfile.h"

bool driver_version_of(const char *library, char *version, size_t size)
{
    char file[PATH_MAX];
    const char *suffix = realpath(library, file) ? strstr(basename(file), ".so.") : NULL;
    const char *number = suffix ? suffix + strlen(".so.") : "";
    if (!isdigit((unsigned char)*number) || !strchr(number, '.'))
        return false;
    snprintf(version, size, "%s", number);
    return true;
}

void driver_module_version(const char *library_version, char *version, size_t size)
{
    *version = '\0';
    if (!strstr(library_version, REPLAY_SUFFIX))
        sysfile_read(version, size, "/sys/module/nvidia/version");
}

/* Boost relies on how libcuda uses its buffer. These series alone have passed the GPU tests. */
static const char *const tried_series[] = {"580.", "590.", "595.", NULL};

bool driver_suits_boost(const char *library_version)
{
    for (const char *const *series = tried_series; *series; series++)
        if (strncmp(library_version, *series, strlen(*series)) == 0)
            return true;
    return false;
}
