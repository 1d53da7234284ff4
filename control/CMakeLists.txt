add_library(ckscope_driver STATIC driver.c)
target_link_libraries(ckscope_driver PUBLIC ckscope_common PkgConfig::GLIB ${CMAKE_DL_LIBS})

add_library(ckscope_control STATIC
  copy.c
  criu.c
  criu_log.c
  device_map.c
  gpus.c
  helper.c
  job.c
  json_values.c
  manifest.c
  move.c
  pids.c
  process.c
  read_ahead.c
  ready.c
  restore.c
  restore_check.c
  room.c
  scratch.c
  server.c
  server_state.c
  setup.c
  snapshot.c
  snapshot_folder.c
  spool_tail.c
  store_files.c
  suspend.c
  suspension.c
  tracer.c
  tree_files.c
)
target_link_libraries(ckscope_control PUBLIC
  ckscope_driver ckscope_names ckscope_sink ckscope_store_format PkgConfig::JANSSON)

configure_file(criu-relay ${CKSCOPE_BUILD_PRIVATE_DIR}/criu-relay COPYONLY)
install(PROGRAMS criu-relay DESTINATION ${CKSCOPE_INSTALL_PRIVATE_DIR})

configure_file(ckscope-criu-hook ${CKSCOPE_BUILD_BINDIR}/ckscope-criu-hook COPYONLY)
install(PROGRAMS ckscope-criu-hook TYPE BIN)
