pkg_check_modules(BABELTRACE REQUIRED IMPORTED_TARGET babeltrace2)

# Files in, events out.
add_library(ckscope_source STATIC
  files.c folder.c reader.c record.c search.c spool.c
  ctf/babeltrace.c ctf/babeltrace_event.c ctf/babeltrace_sink.c ctf/chunk.c ctf/export.c
  ctf/metadata.c ctf/trace.c ctf/tsdl.c)
target_compile_definitions(ckscope_source PRIVATE BABELTRACE_LIBDIR="${BABELTRACE_LIBDIR}")
target_link_libraries(ckscope_source
  PUBLIC ckscope_schema ckscope_common PkgConfig::GLIB
  PRIVATE PkgConfig::BABELTRACE ${CMAKE_DL_LIBS})
