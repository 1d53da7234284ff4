include(CheckSymbolExists)
pkg_check_modules(LTTNG_CTL REQUIRED IMPORTED_TARGET lttng-ctl)
find_package(Threads REQUIRED)

add_executable(session-keeper
  keeper_main.c buffers.c daemon.c timeouts.c session.c
  ${PROJECT_SOURCE_DIR}/control/files/scratch.c ${PROJECT_SOURCE_DIR}/control/server/process_end.c)
target_link_libraries(session-keeper PRIVATE
  ckscope_common PkgConfig::GLIB PkgConfig::LTTNG_CTL Threads::Threads)
ckscope_private_target(session-keeper)

set(CMAKE_REQUIRED_LIBRARIES PkgConfig::LTTNG_CTL)
check_symbol_exists(lttng_session_descriptor_set_trace_format lttng/lttng.h HAVE_LTTNG_TRACE_FORMAT)
if(HAVE_LTTNG_TRACE_FORMAT)
  target_compile_definitions(session-keeper PRIVATE HAVE_LTTNG_TRACE_FORMAT)
endif()
