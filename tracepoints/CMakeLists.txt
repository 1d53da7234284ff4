add_library(ckscope_schema STATIC schema.c spool_format.c)

find_package(Threads REQUIRED)
add_library(ckscope_sink STATIC identity.c naming.c room.c sink.c spool.c spool_access.c)
target_link_libraries(ckscope_sink PUBLIC ckscope_schema ckscope_common Threads::Threads)

if(NOT CKSCOPE_PRELOAD_ONLY)
  pkg_check_modules(LTTNG_UST REQUIRED IMPORTED_TARGET lttng-ust>=2.13)
  add_library(sink-lttng MODULE lttng/daemon_clock.c lttng/fds.c lttng/guest.c lttng/module.c)
  set_target_properties(sink-lttng PROPERTIES PREFIX "")
  target_link_libraries(sink-lttng PRIVATE ckscope_common PkgConfig::LTTNG_UST)
  target_link_options(sink-lttng PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/lttng/exports.map)
  ckscope_private_target(sink-lttng)
endif()
