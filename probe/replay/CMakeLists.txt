# The preload must see each libc call that the source shows, so none is inlined or fortified.
set(plain_calls -fno-builtin -U_FORTIFY_SOURCE -fplt)

add_library(replay_core OBJECT
  api.c caller.c cards.c device.c export.c kernels.c nodes.c operations.c rm.c settings.c staging.c
  target.c)
target_compile_options(replay_core PRIVATE ${plain_calls})

# ckscope_replay_library(TARGET VERSION SOURCES...): a libcuda.so.1, linked as the real one is.
function(ckscope_replay_library target version)
  set(here ${PROJECT_SOURCE_DIR}/probe/replay)
  add_library(${target} SHARED ${here}/lookup.c ${ARGN})
  target_link_libraries(${target} PRIVATE replay_core ckscope_common pthread)
  target_link_options(${target} PRIVATE
    LINKER:-Bsymbolic,-z,lazy,-z,relro,-z,nodelete,--version-script=${here}/exports.map)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME cuda VERSION ${version}-replay SOVERSION 1 LINK_DEPENDS ${here}/exports.map)
endfunction()

ckscope_replay_library(replay_driver 580.178.04 checkpoint_api.c)
ckscope_private_target(replay_driver replay)

add_library(replay_nvml MODULE cards.c nvml.c settings.c)
target_link_libraries(replay_nvml PRIVATE ckscope_common)
target_link_options(replay_nvml PRIVATE LINKER:-Bsymbolic)
target_compile_options(replay_nvml PRIVATE -Wno-missing-prototypes)
set_target_properties(replay_nvml PROPERTIES OUTPUT_NAME nvml PREFIX "")
ckscope_private_target(replay_nvml replay)

add_executable(replay_cuda_checkpoint cuda_checkpoint.c)
target_link_libraries(replay_cuda_checkpoint PRIVATE replay_driver)
set_target_properties(replay_cuda_checkpoint PROPERTIES
  OUTPUT_NAME cuda-checkpoint INSTALL_RPATH $ORIGIN BUILD_WITH_INSTALL_RPATH ON)
ckscope_private_target(replay_cuda_checkpoint replay)
