/* Names for the numbers in a trace. Each *_label() also gives the number, as many have no name. */
#pragma once

#include "tracepoints/schema.h"

/* NULL where the number has no name that we know. */
const char *cuda_result_name(int32_t result);  /* CUDA_ERROR_ILLEGAL_STATE */
const char *process_state_name(int32_t state); /* checkpointed */

/* Returned by value, so that a call can stand in an argument list: call_label(kind, 0).text */
struct label {
    char text[128];
};

struct label cuda_result_label(int32_t result); /* CUDA_ERROR_NOT_READY (600); CUresult 12345 */

/* NV_ERR_NO_MEMORY; NV_ERR_NO_MEMORY (0x51) or status 0x999. The series is 580, or 0 if unknown. */
const char *rm_status_name(uint32_t status, unsigned driver_series);
struct label rm_status_label(uint32_t status, unsigned driver_series);

/* UVM_FREE; RM_ALLOC NV01_MEMORY_SYSTEM (0x3e); RM_CONTROL 0x20808159 */
struct label call_label(enum call_kind kind, uint32_t subject);
