#pragma once

#include <stdint.h>

/* The bytes per second that the link of the device with this sysfs folder can carry, or -1. */
int64_t pci_link_nominal(const char *device);
