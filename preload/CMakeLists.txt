# The first use of any other kind of thread-local variable may allocate.
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-ftls-model=initial-exec>")

add_subdirectory(ioctl)
add_subdirectory(boost)
if(NOT CKSCOPE_PRELOAD_ONLY)
  add_subdirectory(unwind)
endif()

add_library(ckscope_preload SHARED
  api.c call.c caller.c close.c contact.c conversation.c copy_runs.c dlsym.S driver.c file_hooks.c
  gpu_location.c gpus.c host_state.c imports.c io_uring.c lookup.c main.c maps_hooks.c
  memory_hooks.c next.c operation.c other_process.c phases.c stacks.c staging.c stops.c
  thread_end.c unknown_conversation.c wrappers.c)
set_target_properties(ckscope_preload PROPERTIES
  OUTPUT_NAME ckscope
  LIBRARY_OUTPUT_DIRECTORY ${CKSCOPE_BUILD_LIBDIR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(ckscope_preload PRIVATE ckscope_boost ckscope_ioctl ckscope_sink)
# Bound at once, so that no call enters the loader during an operation.
target_link_options(ckscope_preload PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:-z,now LINKER:-z,defs LINKER:-z,nodelete LINKER:-Bsymbolic-functions)
install(TARGETS ckscope_preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
