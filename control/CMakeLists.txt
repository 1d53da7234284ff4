add_library(ckscope_driver STATIC driver/driver.c)
target_link_libraries(ckscope_driver PUBLIC ckscope_common PkgConfig::GLIB ${CMAKE_DL_LIBS})

add_library(ckscope_control STATIC
  files/copy.c
  files/scratch.c
  driver/device_map.c
  driver/gpus.c
  driver/helper.c
  server/json_values.c
  server/pids.c
  server/process.c
  server/server.c
  server/server_state.c
  server/setup.c
  server/store_files.c
  server/suspension.c
  job/gpu_room.c
  job/job.c
  job/move.c
  job/ready.c
  job/room.c
  job/spool_tail.c
  job/suspend.c
  job/tracer.c
  criu/criu.c
  criu/criu_log.c
  criu/read_ahead.c
  snapshot/manifest.c
  snapshot/restore.c
  snapshot/restore_check.c
  snapshot/restore_gpus.c
  snapshot/snapshot.c
  snapshot/snapshot_folder.c
  snapshot/tree_files.c
)
target_link_libraries(ckscope_control PUBLIC
  ckscope_driver ckscope_names ckscope_sink ckscope_store_format PkgConfig::JANSSON)

configure_file(criu/criu-relay ${CKSCOPE_BUILD_PRIVATE_DIR}/criu-relay COPYONLY)
install(PROGRAMS criu/criu-relay DESTINATION ${CKSCOPE_INSTALL_PRIVATE_DIR})

configure_file(criu/ckscope-criu-hook ${CKSCOPE_BUILD_BINDIR}/ckscope-criu-hook COPYONLY)
install(PROGRAMS criu/ckscope-criu-hook TYPE BIN)
