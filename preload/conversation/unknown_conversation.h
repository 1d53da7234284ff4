/* With a driver that talks in another way no operation is seen, but its staging buffer still is. */
#pragma once

#include "preload/base/mapping.h"

/* This thread has read from a pipe what may be a request: the time to load the sink, if any is. */
void unknown_conversation_heard(void);

/* Makes a mapping that looks like staging outside any operation; traced on the driver's thread. */
void *unknown_conversation_map(const struct mapping *mapping);
