/* Names the frames of a timeline's stacks from files on this machine, never from the network. */
#pragma once

#include "analysis/timeline/timeline.h"

void symbols_resolve(struct timeline *timeline);
