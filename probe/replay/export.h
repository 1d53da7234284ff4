/* For custom storage: the device's memory in one file, which a caller maps. */
#pragma once

#include <stdbool.h>

#include "probe/replay/staging.h"

/* Makes the file, as large as the memory and all zeros. */
bool export_open(void);
void export_close(void);

/* -1 while there is no file. */
int export_fd(void);

/* Copies between the device and the file, which takes the place of the staging buffer. */
bool export_copy(enum direction direction);
