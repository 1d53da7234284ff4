add_subdirectory(lttng)

pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.73)

add_library(ckscope_cli STATIC
  process/child.c
  process/install_paths.c
  process/interruption.c
  process/say.c
  options/arguments.c
  options/dates.c
  options/registry_flags.c
  options/spelling.c
  options/values.c
  lttng/keeper.c
  record/new_folders.c
  record/recording.c
  record/store_folder.c
  record/trace_folder.c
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
  watch/http.c
  watch/keep.c
  watch/writers.c
  commands/commands.c
  commands/compare.c
  commands/doctor.c
  commands/export.c
  commands/help.c
  commands/inspect.c
  commands/job_command.c
  commands/mark.c
  commands/probe.c
  commands/probe_cold_start.c
  commands/pull.c
  commands/push.c
  commands/record.c
  commands/report.c
  commands/restore.c
  commands/resume.c
  commands/run.c
  commands/snapshot.c
  commands/status.c
  commands/suspend.c
  commands/watch.c
)
target_compile_definitions(ckscope_cli
  PUBLIC CKSCOPE_DESCRIPTION="${PROJECT_DESCRIPTION}")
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
