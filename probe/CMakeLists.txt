include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)

add_subdirectory(replay)

add_library(ckscope_probe STATIC datagrams.c plan.c program.c progress.c rank.c)
target_link_libraries(ckscope_probe PUBLIC ckscope_driver)

add_executable(probe-caller caller.c capacity.c cold_start.c cycle.c journal.c link.c)
target_link_libraries(probe-caller PRIVATE ckscope_control ckscope_probe ckscope_sink)
ckscope_private_target(probe-caller)

add_executable(probe-server server.c)
target_link_libraries(probe-server PRIVATE ckscope_probe)
ckscope_private_target(probe-server)

add_library(probe_workload OBJECT target.c workload.c)
target_link_libraries(probe_workload PUBLIC ckscope_probe)

add_executable(probe-target gpu_driver.c)
ckscope_embed(probe-target probe_kernels_ptx kernels.ptx)
target_link_libraries(probe-target PRIVATE probe_workload)
ckscope_private_target(probe-target)

# One call of nvcc, so that CUDA need not become a language of the whole project.
find_package(CUDAToolkit 12.8 QUIET)
if(CUDAToolkit_NVCC_EXECUTABLE AND TARGET CUDA::cudart_static)
  list(TRANSFORM GLIB_INCLUDE_DIRS PREPEND -isystem= OUTPUT_VARIABLE glib_includes)
  add_custom_command(OUTPUT gpu_runtime.o
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} -O2 -gencode arch=compute_75,code=compute_75
            -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90
            -Xcompiler -fPIC,-fno-exceptions,-fno-threadsafe-statics
            -I${PROJECT_SOURCE_DIR} ${glib_includes}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/gpu_runtime.cu -o gpu_runtime.o
    DEPENDS gpu_runtime.cu gpu.h pattern.h VERBATIM)
  add_executable(probe-target-runtime gpu_runtime.o)
  target_link_libraries(probe-target-runtime PRIVATE probe_workload CUDA::cudart_static)
  ckscope_private_target(probe-target-runtime)
endif()
