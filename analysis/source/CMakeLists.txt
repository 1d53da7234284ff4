pkg_check_modules(BABELTRACE REQUIRED IMPORTED_TARGET babeltrace2)

# Files in, events out.
add_library(ckscope_source STATIC
  census.c cursor.c files.c folder.c follow.c reader.c record.c search.c spool.c tails.c
  ctf/babeltrace.c ctf/babeltrace_event.c ctf/babeltrace_sink.c ctf/chunk.c ctf/export.c
  ctf/metadata.c ctf/record_sort.c ctf/trace.c ctf/tsdl.c)
string(REPLACE "${CMAKE_SYSROOT}/" / libdir "${BABELTRACE_LIBDIR}")
target_compile_definitions(ckscope_source PRIVATE BABELTRACE_LIBDIR="${libdir}")
target_link_libraries(ckscope_source
  PUBLIC ckscope_schema ckscope_common PkgConfig::GLIB
  PRIVATE PkgConfig::BABELTRACE ${CMAKE_DL_LIBS})
