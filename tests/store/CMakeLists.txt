foreach(name bytes_test calls_test damage_test host_test zeros_test)
  ckscope_unit_test(store_${name} SOURCES ${name}.c driver.c LIBRARIES boost_with_small_ring)
endforeach()
target_sources(store_calls_test PRIVATE failing_calls.c)

ckscope_tsan_test(store_bytes_test SOURCES bytes_test.c driver.c)

# Packed, because the file is 8 MiB of mostly holes. Never write it anew.
execute_process(COMMAND ${CMAKE_COMMAND} -E tar xf ${CMAKE_CURRENT_SOURCE_DIR}/version-1.store.tar.gz
                WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
ckscope_unit_test(store_format_test SOURCES format_test.c reader.c LIBRARIES ckscope_boost)
target_compile_definitions(store_format_test PRIVATE
  STORE_FIXTURE="${CMAKE_CURRENT_BINARY_DIR}/version-1.store")

if(CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzz_store reader.c)
  target_link_libraries(fuzz_store PRIVATE ckscope_boost -fsanitize=fuzzer)
endif()
