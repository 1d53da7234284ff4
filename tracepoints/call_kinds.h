/* The labels of `enum call_kind`: libcuda's calls, and the work of the store and of boost. */
#pragma once

/* An RM escape or UVM request is its family's base plus the driver's own number. */
#define CALL_RM_BASE 0x100
#define CALL_UVM_BASE 0x200

/* clang-format off */
#define CALL_KINDS                                                                                 \
    VALUE(CALL_NONE, 0, "none")                                                                    \
    VALUE(CALL_COPY_OUT, 1, "memcpy_out")                                                          \
    VALUE(CALL_COPY_IN, 2, "memcpy_in")                                                            \
    VALUE(CALL_MMAP, 3, "mmap")                                                                    \
    VALUE(CALL_MUNMAP, 4, "munmap")                                                                \
    VALUE(CALL_OPEN, 5, "open")                                                                    \
    VALUE(CALL_CLOSE, 6, "close")                                                                  \
    VALUE(CALL_POLL, 7, "poll")                                                                    \
    VALUE(CALL_IOCTL, 8, "ioctl")                                                                  \
    VALUE(CALL_STORE_OPEN, 9, "store_open")                                                        \
    VALUE(CALL_STORE_CLOSE, 10, "store_close")                                                     \
    VALUE(CALL_READ_MAPS, 11, "read_maps")                                                         \
    VALUE(CALL_BOOST_END, 12, "boost_end")                                                         \
    RM_CALL_KINDS                                                                                  \
    UVM_CALL_KINDS

#define RM_CALL(name, escape) VALUE(CALL_RM_##name, CALL_RM_BASE + (escape), "RM_" #name)
#define RM_CALL_KINDS                                                                              \
    RM_CALL(ALLOC_MEMORY, 0x27)                                                                    \
    RM_CALL(FREE, 0x29)                                                                            \
    RM_CALL(CONTROL, 0x2A)                                                                         \
    RM_CALL(ALLOC, 0x2B)                                                                           \
    RM_CALL(DUP_OBJECT, 0x34)                                                                      \
    RM_CALL(VID_HEAP_CONTROL, 0x4A)                                                                \
    RM_CALL(MAP_MEMORY, 0x4E)                                                                      \
    RM_CALL(UNMAP_MEMORY, 0x4F)                                                                    \
    RM_CALL(MAP_MEMORY_DMA, 0x57)                                                                  \
    RM_CALL(UNMAP_MEMORY_DMA, 0x58)                                                                \
    RM_CALL(UPDATE_DEVICE_MAPPING_INFO, 0x5E)                                                      \
    RM_CALL(CARD_INFO, 200)                                                                        \
    RM_CALL(REGISTER_FD, 201)                                                                      \
    RM_CALL(ALLOC_OS_EVENT, 206)                                                                   \
    RM_CALL(FREE_OS_EVENT, 207)                                                                    \
    RM_CALL(STATUS_CODE, 209)                                                                      \
    RM_CALL(CHECK_VERSION_STR, 210)                                                                \
    RM_CALL(IOCTL_XFER_CMD, 211)                                                                   \
    RM_CALL(ATTACH_GPUS_TO_FD, 212)                                                                \
    RM_CALL(QUERY_DEVICE_INTR, 213)                                                                \
    RM_CALL(SYS_PARAMS, 214)                                                                       \
    RM_CALL(NUMA_INFO, 215)                                                                        \
    RM_CALL(SET_NUMA_STATUS, 216)                                                                  \
    RM_CALL(EXPORT_TO_DMABUF_FD, 217)                                                              \
    RM_CALL(WAIT_OPEN_COMPLETE, 218)

/* The last two are the requests 0x30000001 and 0x30000002, which get numbers of our own. */
#define UVM_CALL(name, number) VALUE(CALL_UVM_##name, CALL_UVM_BASE + (number), "UVM_" #name)
#define UVM_CALL_KINDS                                                                             \
    UVM_CALL(CREATE_RANGE_GROUP, 23)                                                               \
    UVM_CALL(DESTROY_RANGE_GROUP, 24)                                                              \
    UVM_CALL(REGISTER_GPU_VASPACE, 25)                                                             \
    UVM_CALL(UNREGISTER_GPU_VASPACE, 26)                                                           \
    UVM_CALL(REGISTER_CHANNEL, 27)                                                                 \
    UVM_CALL(UNREGISTER_CHANNEL, 28)                                                               \
    UVM_CALL(ENABLE_PEER_ACCESS, 29)                                                               \
    UVM_CALL(DISABLE_PEER_ACCESS, 30)                                                              \
    UVM_CALL(SET_RANGE_GROUP, 31)                                                                  \
    UVM_CALL(MAP_EXTERNAL_ALLOCATION, 33)                                                          \
    UVM_CALL(FREE, 34)                                                                             \
    UVM_CALL(REGISTER_GPU, 37)                                                                     \
    UVM_CALL(UNREGISTER_GPU, 38)                                                                   \
    UVM_CALL(PAGEABLE_MEM_ACCESS, 39)                                                              \
    UVM_CALL(PREVENT_MIGRATION_RANGE_GROUPS, 40)                                                   \
    UVM_CALL(ALLOW_MIGRATION_RANGE_GROUPS, 41)                                                     \
    UVM_CALL(SET_PREFERRED_LOCATION, 42)                                                           \
    UVM_CALL(UNSET_PREFERRED_LOCATION, 43)                                                         \
    UVM_CALL(ENABLE_READ_DUPLICATION, 44)                                                          \
    UVM_CALL(DISABLE_READ_DUPLICATION, 45)                                                         \
    UVM_CALL(SET_ACCESSED_BY, 46)                                                                  \
    UVM_CALL(UNSET_ACCESSED_BY, 47)                                                                \
    UVM_CALL(MIGRATE, 51)                                                                          \
    UVM_CALL(MIGRATE_RANGE_GROUP, 53)                                                              \
    UVM_CALL(ENABLE_SYSTEM_WIDE_ATOMICS, 54)                                                       \
    UVM_CALL(DISABLE_SYSTEM_WIDE_ATOMICS, 55)                                                      \
    UVM_CALL(MAP_DYNAMIC_PARALLELISM_REGION, 65)                                                   \
    UVM_CALL(UNMAP_EXTERNAL, 66)                                                                   \
    UVM_CALL(ALLOC_SEMAPHORE_POOL, 68)                                                             \
    UVM_CALL(CLEAN_UP_ZOMBIE_RESOURCES, 69)                                                        \
    UVM_CALL(PAGEABLE_MEM_ACCESS_ON_GPU, 70)                                                       \
    UVM_CALL(POPULATE_PAGEABLE, 71)                                                                \
    UVM_CALL(VALIDATE_VA_RANGE, 72)                                                                \
    UVM_CALL(CREATE_EXTERNAL_RANGE, 73)                                                            \
    UVM_CALL(MAP_EXTERNAL_SPARSE, 74)                                                              \
    UVM_CALL(MM_INITIALIZE, 75)                                                                    \
    UVM_CALL(ALLOC_DEVICE_P2P, 78)                                                                 \
    UVM_CALL(CLEAR_ALL_ACCESS_COUNTERS, 79)                                                        \
    UVM_CALL(DISCARD, 80)                                                                          \
    UVM_CALL(INITIALIZE, 0xF1)                                                                     \
    UVM_CALL(DEINITIALIZE, 0xF2)
/* clang-format on */
