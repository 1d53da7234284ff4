add_subdirectory(lttng)

pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.73)

file(RELATIVE_PATH bindir_to_libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

add_library(ckscope_cli STATIC
  arguments.c
  child.c
  commands.c
  compare.c
  doctor.c
  doctor/gpu.c
  doctor/holder.c
  doctor/host.c
  doctor/preload.c
  doctor/process.c
  doctor/state.c
  doctor/store.c
  doctor/store_trial.c
  doctor/time_limit.c
  doctor/tools.c
  doctor/verdict.c
  export.c
  help.c
  inspect.c
  install_paths.c
  interruption.c
  job_command.c
  lttng/keeper.c
  mark.c
  moments.c
  new_folders.c
  probe.c
  probe_cold_start.c
  pull.c
  push.c
  record.c
  recording.c
  registry_flags.c
  report.c
  restore.c
  resume.c
  run.c
  say.c
  snapshot.c
  spelling.c
  status.c
  store_folder.c
  suspend.c
  trace_folder.c
  values.c
  watch.c
  watch/http.c
  watch/keep.c
  watch/writers.c
)
target_compile_definitions(ckscope_cli
  PUBLIC CKSCOPE_DESCRIPTION="${PROJECT_DESCRIPTION}"
  PRIVATE CKSCOPE_BINDIR_TO_LIBDIR="${bindir_to_libdir}")
target_link_libraries(ckscope_cli PUBLIC
  ckscope_common
  ckscope_control
  ckscope_html
  ckscope_names
  ckscope_probe
  ckscope_redact
  ckscope_report
  ckscope_tracecompass
  ${CMAKE_DL_LIBS}
  PkgConfig::GLIB
  PkgConfig::MICROHTTPD
)

add_dependencies(ckscope_cli registry)

add_executable(ckscope_program main.c)
if(NOT CKSCOPE_SANITIZE) # ASan has a malloc of its own
  target_sources(ckscope_program PRIVATE out_of_memory.c)
endif()
target_link_libraries(ckscope_program PRIVATE ckscope_cli)
set_target_properties(ckscope_program PROPERTIES
  OUTPUT_NAME ckscope RUNTIME_OUTPUT_DIRECTORY ${CKSCOPE_BUILD_BINDIR})
install(TARGETS ckscope_program)
