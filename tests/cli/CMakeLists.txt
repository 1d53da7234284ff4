ckscope_unit_test(test_lttng_buffers
  SOURCES test_lttng_buffers.c ${PROJECT_SOURCE_DIR}/cli/lttng/buffers.c
  LIBRARIES ckscope_common PkgConfig::GLIB)

add_executable(self_checkpoint self_checkpoint.c)
target_link_libraries(self_checkpoint PRIVATE replay_driver)

add_library(fake_nvml SHARED fake_nvml.c)
set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/fake-nvml)
target_compile_options(fake_nvml PRIVATE -Wno-missing-prototypes)

set(lttng ${PROJECT_SOURCE_DIR}/cli/lttng)
ckscope_unit_test(test_lttng_session
  SOURCES test_lttng_session.c ${lttng}/session.c ${lttng}/buffers.c ${lttng}/timeouts.c
  LIBRARIES ckscope_common PkgConfig::GLIB lttng-ctl)

add_executable(asan_host self_checkpoint.c)
target_compile_options(asan_host PRIVATE -fsanitize=address)
target_link_options(asan_host PRIVATE -fsanitize=address)
target_link_libraries(asan_host PRIVATE replay_driver)
