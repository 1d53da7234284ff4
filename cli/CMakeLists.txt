add_subdirectory(lttng)

file(RELATIVE_PATH bindir_to_libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

add_library(ckscope_cli STATIC
  arguments.c
  child.c
  command.c
  compare.c
  doctor.c
  doctor/apart.c
  doctor/gpu.c
  doctor/host.c
  doctor/process.c
  doctor/state.c
  doctor/tools.c
  doctor/verdict.c
  export.c
  help.c
  interruption.c
  lttng/keeper.c
  new_folders.c
  parts.c
  probe.c
  record.c
  recording.c
  report.c
  ../control/scratch.c
  spelling.c
  trace_folder.c
)
target_compile_definitions(ckscope_cli
  PUBLIC CKSCOPE_DESCRIPTION="${PROJECT_DESCRIPTION}"
  PRIVATE CKSCOPE_BINDIR_TO_LIBDIR="${bindir_to_libdir}")
target_link_libraries(ckscope_cli PUBLIC
  ckscope_common
  ckscope_html
  ckscope_names
  ckscope_probe
  ckscope_report
  ckscope_tracecompass
  ${CMAKE_DL_LIBS}
  PkgConfig::GLIB
)

add_executable(ckscope_program main.c)
target_link_libraries(ckscope_program PRIVATE ckscope_cli)
set_target_properties(ckscope_program PROPERTIES
  OUTPUT_NAME ckscope RUNTIME_OUTPUT_DIRECTORY ${CKSCOPE_BUILD_BINDIR})
install(TARGETS ckscope_program)
