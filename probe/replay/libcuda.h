/* What the stand-in exports. Programs that link it include this. */
#pragma once

#include <stdint.h>

#include "control/driver/driver_types.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): these arguments are declarations. */
#define FUNCTION(name, suffix, parameters) enum cuda_result name##suffix parameters;
#include "control/driver/driver_api.def"
#undef FUNCTION
/* NOLINTEND(bugprone-macro-parentheses) */

enum cuda_result cuGetProcAddress(const char *name, void **address, int version, uint64_t flags);
enum cuda_result cuGetProcAddress_v2(const char *name, void **address, int version, uint64_t flags,
                                     int *status);

#ifdef WITH_CUSTOM_STORAGE
enum cuda_result cuCheckpointOperationComplete(void *handle);
#endif

/* How NVIDIA's cuda-checkpoint gets in without a public function. The id and table are our own. */
#define CHECKPOINT_TABLE_ID "ckscope's replay"
struct checkpoint_table {
    enum cuda_result (*act)(int pid, uint32_t action, uint32_t timeout_ms);
    enum cuda_result (*toggle)(int pid);
    enum cuda_result (*get_state)(int pid, enum cuda_process_state *state);
    enum cuda_result (*get_restore_thread)(int pid, int *tid);
};
enum cuda_result cuGetExportTable(const void **table, const void *id);
