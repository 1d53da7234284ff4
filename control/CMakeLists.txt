add_library(ckscope_driver STATIC driver/driver.c)
target_link_libraries(ckscope_driver PUBLIC ckscope_common PkgConfig::GLIB ${CMAKE_DL_LIBS})

pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)
set(image_code ${CMAKE_CURRENT_BINARY_DIR}/criu/image.pb-c)
add_custom_command(OUTPUT ${image_code}.c ${image_code}.h DEPENDS criu/image.proto
  COMMAND ${PROTOC_C} --proto_path=${PROJECT_SOURCE_DIR} --c_out=${PROJECT_BINARY_DIR}
          ${CMAKE_CURRENT_SOURCE_DIR}/criu/image.proto)
add_library(ckscope_image_messages STATIC ${image_code}.c)
target_include_directories(ckscope_image_messages SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
target_link_libraries(ckscope_image_messages PUBLIC PkgConfig::PROTOBUF_C)

add_library(ckscope_control STATIC
  files/content.c
  files/copy.c
  files/huge_pages.c
  files/parallel.c
  files/rights.c
  files/room.c
  files/scratch.c
  files/store_io.c
  driver/device_map.c
  driver/gpus.c
  driver/helper.c
  server/addresses.c
  server/cpu.c
  server/file_survey.c
  server/holdings.c
  server/json_values.c
  server/obstacles.c
  server/other_threads.c
  server/pids.c
  server/process.c
  server/process_end.c
  server/server.c
  server/server_state.c
  server/setup.c
  server/setup_guess.c
  server/stock.c
  server/store_files.c
  server/store_listing.c
  server/suspension.c
  server/watches.c
  job/gpu_space.c
  job/head_start.c
  job/job.c
  job/move.c
  job/ready.c
  job/space.c
  job/spool_tail.c
  job/suspend.c
  job/trace_output.c
  job/job_trace.c
  criu/criu.c
  criu/criu_log.c
  criu/criu_options.c
  criu/image.c
  criu/image_files.c
  criu/image_memory.c
  criu/image_sockets.c
  criu/image_windows.c
  snapshot/dump.c
  snapshot/find_files.c
  snapshot/host_memory.c
  snapshot/manifest.c
  snapshot/manifest_files.c
  snapshot/put_back_files.c
  snapshot/read_ahead.c
  snapshot/restore.c
  snapshot/restore_check.c
  snapshot/restore_gpus.c
  snapshot/restored_tree.c
  snapshot/saved.c
  snapshot/snapshot.c
  snapshot/snapshot_check.c
  snapshot/snapshot_folder.c
  registry/courier.c
  registry/landing.c
  registry/registry.c
  registry/registry_jobs.c
  run/announce.c
  run/draft.c
  run/entry.c
  run/folders.c
  run/full_start.c
  run/inputs.c
  run/isolation.c
  run/launch.c
  run/links.c
  run/reads.c
  run/recipe.c
  run/restored_start.c
  run/shelf.c
  run/start.c
  run/starter.c
  run/streams.c
  run/supervise.c
  run/visitors.c
)
target_link_libraries(ckscope_control PUBLIC
  ckscope_driver ckscope_image_messages ckscope_names ckscope_sink ckscope_store_format PkgConfig::JANSSON)

pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.70)
add_library(http MODULE job/http.c)
set_target_properties(http PROPERTIES PREFIX "")
target_include_directories(http PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(http PRIVATE PkgConfig::CURL)
ckscope_private_target(http)
add_dependencies(ckscope_control http)

pkg_check_modules(PACKING REQUIRED IMPORTED_TARGET libzstd>=1.4 libcrypto>=1.1)
add_library(ckscope_transfer OBJECT
  registry/artifact.c
  registry/catalog.c
  registry/client.c
  registry/credentials.c
  registry/crew.c
  registry/exchange.c
  registry/frame.c
  registry/login.c
  registry/pull.c
  registry/push.c
  registry/source.c
  registry/target.c
)
target_link_libraries(ckscope_transfer PUBLIC ckscope_control PkgConfig::CURL PkgConfig::PACKING)
set_target_properties(ckscope_transfer PROPERTIES C_VISIBILITY_PRESET hidden)
# Its loops over even and odd bytes must become vector code.
set_source_files_properties(registry/frame.c PROPERTIES COMPILE_OPTIONS -O3)
add_library(registry MODULE)
set_target_properties(registry PROPERTIES PREFIX "")
target_link_libraries(registry PRIVATE ckscope_transfer)
target_link_options(registry PRIVATE LINKER:--exclude-libs,ALL)
ckscope_private_target(registry)

configure_file(criu/criu-relay ${CKSCOPE_BUILD_PRIVATE_DIR}/criu-relay COPYONLY)
install(PROGRAMS criu/criu-relay DESTINATION ${CKSCOPE_INSTALL_PRIVATE_DIR})

configure_file(criu/ckscope-criu-hook ${CKSCOPE_BUILD_BINDIR}/ckscope-criu-hook COPYONLY)
install(PROGRAMS criu/ckscope-criu-hook TYPE BIN)
