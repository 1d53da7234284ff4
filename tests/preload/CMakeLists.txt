find_package(Threads REQUIRED)

foreach(name copy_test boost_test workers_test)
  ckscope_unit_test(${name} SOURCES ${name}.c LIBRARIES ckscope_boost Threads::Threads)
endforeach()

# The same properties with the pool under TSan, which cannot be combined with ASan.
if(NOT CKSCOPE_SANITIZE)
  get_target_property(sources ckscope_boost SOURCES)
  list(REMOVE_ITEM sources workers/thread.c)
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/preload/boost/)
  add_library(boost_under_tsan STATIC ${sources} thread_for_tsan.c)
  target_compile_options(boost_under_tsan PUBLIC -fsanitize=thread)
  target_link_options(boost_under_tsan PUBLIC -fsanitize=thread)
  target_link_libraries(boost_under_tsan PUBLIC ckscope_common Threads::Threads)

  foreach(name copy_test boost_test)
    add_executable(${name}_tsan ${name}.c)
    target_link_libraries(${name}_tsan PRIVATE boost_under_tsan PkgConfig::CMOCKA)
    # GCC 12's TSan cannot place its shadow under the address randomisation of newer kernels.
    add_test(NAME ${name}_tsan COMMAND setarch -R $<TARGET_FILE:${name}_tsan>)
  endforeach()
endif()
