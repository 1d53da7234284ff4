foreach(name copy_test boost_test workers_test)
  ckscope_unit_test(${name} SOURCES ${name}.c LIBRARIES ckscope_boost Threads::Threads)
endforeach()

# Whether pages are touched at all depends on the optimiser, so both compilers try it.
set(compilers gcc clang)
if(CMAKE_CROSSCOMPILING)
  get_filename_component(compilers ${CMAKE_C_COMPILER} NAME)
endif()
foreach(compiler ${compilers})
  find_program(${compiler}_path ${compiler})
  if(NOT ${compiler}_path)
    message(WARNING "No ${compiler}: prefault_test is not built with it")
    continue()
  endif()
  set(backing ${PROJECT_SOURCE_DIR}/preload/backing)
  set(object pages_${compiler}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${${compiler}_path} -O2 -fPIC -D_GNU_SOURCE -I${PROJECT_SOURCE_DIR}
            -c ${backing}/pages.c -o ${object}
    DEPENDS ${backing}/pages.c ${backing}/pages.h)
  ckscope_unit_test(prefault_test_${compiler}
    SOURCES prefault_test.c ${backing}/prefault.c ${object} LIBRARIES ckscope_common)
endforeach()

# Boost again, with a ring so small that the store's tests go round it.
get_target_property(sources ckscope_boost SOURCES)
list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/preload/)
function(boost_variant name)
  add_library(${name} STATIC ${ARGN})
  target_compile_definitions(${name} PUBLIC RING_SLOTS=12 LONG_RUN_SEGMENTS=2)
  target_compile_options(${name} PRIVATE -fno-stack-protector)
  target_link_libraries(${name} PUBLIC
    ckscope_common ckscope_ioctl ckscope_store_format Threads::Threads)
endfunction()
boost_variant(boost_with_small_ring ${sources})

# The same properties with the threads under TSan, which cannot be combined with ASan.
if(NOT CKSCOPE_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  list(FILTER sources EXCLUDE REGEX /thread.c$)
  boost_variant(boost_under_tsan ${sources} thread_for_tsan.c)
  target_compile_options(boost_under_tsan PUBLIC -fsanitize=thread)
  target_link_options(boost_under_tsan PUBLIC -fsanitize=thread)
endif()

function(ckscope_tsan_test name)
  cmake_parse_arguments(TEST "" "" "SOURCES" ${ARGN})
  if(NOT CKSCOPE_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
    add_executable(${name}_tsan ${TEST_SOURCES})
    target_link_libraries(${name}_tsan PRIVATE boost_under_tsan PkgConfig::CMOCKA)
    # GCC 12's TSan cannot place its shadow under the address randomisation of newer kernels.
    add_test(NAME ${name}_tsan COMMAND setarch -R $<TARGET_FILE:${name}_tsan>)
  endif()
endfunction()

foreach(name copy_test boost_test)
  ckscope_tsan_test(${name} SOURCES ${name}.c)
endforeach()
