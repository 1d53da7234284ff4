/* Lock, checkpoint, restore and unlock, on the target's thread. A failure changes no state. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/cuda_checkpoint.h"

bool operations_start(void);

/* `action` is an enum action, whose numbers are the driver's. */
enum cuda_result operations_act(uint32_t action, uint32_t timeout_ms);
enum cuda_result operations_toggle(void);

/* The two halves of a checkpoint or a restore with custom storage. */
enum cuda_result operations_export(uint32_t action);
enum cuda_result operations_complete(void);

/* Returns once no peer is locked, or at once if this process is locked itself. */
void operations_wait_for_peers(void);
