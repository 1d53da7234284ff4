/* The stages that the commands emit and the analysis knows. A trace may hold any other name. */
#pragma once

#define STAGE_START "start"
#define STAGE_CHECK "check"
#define STAGE_HOST_FILES "host_files"
#define STAGE_LOCK "lock"
#define STAGE_GPU_CHECKPOINT "gpu_checkpoint"
#define STAGE_CRIU_DUMP "criu_dump"
#define STAGE_CRIU_EXIT "criu_exit"
#define STAGE_SAVE "save"
#define STAGE_HASH "hash"
#define STAGE_CATALOG "catalog"
#define STAGE_REUSE "reuse"
#define STAGE_UPLOAD "upload"
#define STAGE_FETCH "fetch"
#define STAGE_SYNC "sync"
#define STAGE_OLD_PIDS "old_pids"
#define STAGE_CRIU_TREE "criu_tree"
#define STAGE_CRIU_MEMORY "criu_memory"
#define STAGE_HOST_MEMORY "host_memory"
#define STAGE_CRIU_PLUGIN "criu_plugin"
#define STAGE_CRIU_RESUME "criu_resume"
#define STAGE_CALLER "caller"
#define STAGE_DRIVER_START "driver_start"
#define STAGE_GPU_RESTORE "gpu_restore"
#define STAGE_UNLOCK "unlock"
#define STAGE_SERVER_START "server_start"
#define STAGE_WARM_UP "warm_up"
#define STAGE_BEFORE_SNAPSHOT "before_snapshot"
#define STAGE_AFTER_RESTORE "after_restore"
#define STAGE_READY "ready"
#define STAGE_ROLLBACK "rollback"

/* Time that no event names. */
#define STAGE_OTHER "other"

/* All of these. Redaction hides any other name. */
#define STAGE_NAMES                                                                                \
    STAGE_START, STAGE_CHECK, STAGE_LOCK, STAGE_GPU_CHECKPOINT, STAGE_CRIU_DUMP, STAGE_CRIU_EXIT,  \
        STAGE_SAVE, STAGE_OLD_PIDS, STAGE_CRIU_TREE, STAGE_CRIU_MEMORY, STAGE_CRIU_PLUGIN,         \
        STAGE_CRIU_RESUME, STAGE_CALLER, STAGE_DRIVER_START, STAGE_GPU_RESTORE, STAGE_UNLOCK,      \
        STAGE_READY, STAGE_ROLLBACK, STAGE_OTHER, STAGE_HOST_FILES, STAGE_HOST_MEMORY,             \
        STAGE_SERVER_START, STAGE_WARM_UP, STAGE_BEFORE_SNAPSHOT, STAGE_AFTER_RESTORE, STAGE_HASH, \
        STAGE_CATALOG, STAGE_REUSE, STAGE_UPLOAD, STAGE_FETCH, STAGE_SYNC
