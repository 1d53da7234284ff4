/* Holds our declarations of the driver API against the toolkit's. It passes by compiling. */
#include <cuda.h>

#include "control/driver/driver_types.h"

#define SAME_NUMBER(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours)
#define SAME_FIELD(type, field, their_type, their_field)                                           \
    SAME_NUMBER(offsetof(struct type, field), offsetof(their_type, their_field));                  \
    SAME_NUMBER(sizeof((struct type){0}.field), sizeof((their_type){0}.their_field))

SAME_NUMBER(CUDA_RESULT_SUCCESS, CUDA_SUCCESS);
SAME_NUMBER(CUDA_RESULT_INVALID_VALUE, CUDA_ERROR_INVALID_VALUE);
SAME_NUMBER(CUDA_RESULT_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
SAME_NUMBER(CUDA_RESULT_NOT_INITIALIZED, CUDA_ERROR_NOT_INITIALIZED);
SAME_NUMBER(CUDA_RESULT_STUB_LIBRARY, CUDA_ERROR_STUB_LIBRARY);
SAME_NUMBER(CUDA_RESULT_NO_DEVICE, CUDA_ERROR_NO_DEVICE);
SAME_NUMBER(CUDA_RESULT_OPERATING_SYSTEM, CUDA_ERROR_OPERATING_SYSTEM);
SAME_NUMBER(CUDA_RESULT_ILLEGAL_STATE, CUDA_ERROR_ILLEGAL_STATE);
SAME_NUMBER(CUDA_RESULT_NOT_FOUND, CUDA_ERROR_NOT_FOUND);
SAME_NUMBER(CUDA_RESULT_NOT_READY, CUDA_ERROR_NOT_READY);
SAME_NUMBER(CUDA_RESULT_NOT_SUPPORTED, CUDA_ERROR_NOT_SUPPORTED);

SAME_NUMBER(CUDA_STATE_RUNNING, CU_PROCESS_STATE_RUNNING);
SAME_NUMBER(CUDA_STATE_LOCKED, CU_PROCESS_STATE_LOCKED);
SAME_NUMBER(CUDA_STATE_CHECKPOINTED, CU_PROCESS_STATE_CHECKPOINTED);
SAME_NUMBER(CUDA_STATE_FAILED, CU_PROCESS_STATE_FAILED);

SAME_NUMBER(sizeof(enum cuda_result), sizeof(CUresult));
SAME_NUMBER(sizeof(enum cuda_process_state), sizeof(CUprocessState));
SAME_NUMBER(sizeof(struct cuda_lock_args), sizeof(CUcheckpointLockArgs));
SAME_NUMBER(sizeof(struct cuda_checkpoint_args), sizeof(CUcheckpointCheckpointArgs));
SAME_NUMBER(sizeof(struct cuda_restore_args), sizeof(CUcheckpointRestoreArgs));
SAME_NUMBER(sizeof(struct cuda_unlock_args), sizeof(CUcheckpointUnlockArgs));

SAME_FIELD(cuda_lock_args, timeout_ms, CUcheckpointLockArgs, timeoutMs);
#if CUDA_VERSION >= 13000
/* NOLINTNEXTLINE(bugprone-sizeof-expression): the pointer's own size is meant. */
SAME_FIELD(cuda_restore_args, gpu_pairs, CUcheckpointRestoreArgs, gpuPairs);
SAME_FIELD(cuda_restore_args, gpu_pair_count, CUcheckpointRestoreArgs, gpuPairsCount);
SAME_FIELD(cuda_gpu_pair, new_uuid, CUcheckpointGpuPair, newUuid);
#endif

/* With the toolkit's names for our types, each function's type must be the very same. */
#define cuda_result cudaError_enum
#define cuda_process_state CUprocessState_enum
#define cuda_context CUctx_st
#define cuda_kernel CUfunc_st
#define cuda_module CUmod_st
#define cuda_stream CUstream_st
#define cuda_lock_args CUcheckpointLockArgs_st
#define cuda_checkpoint_args CUcheckpointCheckpointArgs_st
#define cuda_restore_args CUcheckpointRestoreArgs_st
#define cuda_unlock_args CUcheckpointUnlockArgs_st

/* cuda.h makes a plain name a macro for the versioned symbol, so this also checks the suffix. */
#define QUOTED(text) #text
#define FUNCTION(name, suffix, parameters)                                                         \
    _Static_assert(__builtin_types_compatible_p(typeof(name), CUresult parameters), #name);        \
    SAME_NUMBER(sizeof(QUOTED(name)), sizeof(#name #suffix));
#include "control/driver/driver_api.def"
