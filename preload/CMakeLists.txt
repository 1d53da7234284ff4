# The first use of any other kind of thread-local variable may allocate.
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-ftls-model=initial-exec>")

add_subdirectory(ioctl)
if(NOT CKSCOPE_PRELOAD_ONLY)
  add_subdirectory(unwind)
endif()

add_library(ckscope_boost STATIC
  workers/backoff.c
  workers/pool.c
  workers/ranks.c
  workers/thread.c
  workers/workers.c
  copy/transfer.c
  copy/vector.c
  backing/pages.c
  backing/prefault.c
  backing/settings.c
  store/buffer.c
  store/checkpoint.c
  store/copy.c
  store/file.c
  store/io.c
  store/mapped.c
  store/outcome.c
  store/pinned.c
  store/restore.c
  store/reuse.c
  store/spent.c
  store/store.c
  store/streamed.c
  store/table.c
  boost/boost.c
  boost/buffers.c
  boost/memory.c
)
target_link_libraries(ckscope_boost PUBLIC ckscope_common ckscope_ioctl ckscope_store_format)
# The canary is thread-local, and a worker may outlive the thread whose storage it shares.
target_compile_options(ckscope_boost PRIVATE -fno-stack-protector)

add_library(ckscope_preload SHARED
  unwind/stacks.c
  operation/call.c
  operation/caller.c
  operation/copy_runs.c
  operation/driver.c
  operation/gpus.c
  operation/host_state.c
  operation/late_threads.c
  operation/operation.c
  operation/other_process.c
  operation/phases.c
  operation/staging.c
  operation/stops.c
  operation/thread_end.c
  conversation/contact.c
  conversation/conversation.c
  conversation/unknown_conversation.c
  hooks/api.c
  hooks/close.c
  hooks/dlsym.S
  hooks/file_hooks.c
  hooks/imports.c
  hooks/io_uring.c
  hooks/lookup.c
  hooks/main.c
  hooks/memory_hooks.c
  hooks/next.c
  hooks/wrappers.c
)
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
