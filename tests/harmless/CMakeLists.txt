enable_language(CXX)

# These stand for other people's programs, which are not built with our sanitizers.
if(CKSCOPE_SANITIZE)
  add_compile_options(-fno-sanitize=all)
  add_link_options(-fno-sanitize=all)
endif()

# harmless_program(NAME SOURCE LIBRARIES...): tests/bin/NAME, under a target name of its own.
function(harmless_program name source)
  add_executable(harmless_${name} ${source})
  target_link_libraries(harmless_${name} PRIVATE ${ARGN} ${CMAKE_DL_LIBS} pthread)
  set_target_properties(harmless_${name} PROPERTIES OUTPUT_NAME ${name})
endfunction()

function(harmless_library name source)
  add_library(harmless_${name} MODULE ${source})
  target_link_libraries(harmless_${name} PRIVATE ${CMAKE_DL_LIBS} pthread)
  set_target_properties(harmless_${name} PROPERTIES OUTPUT_NAME ${name})
endfunction()

foreach(prefix "" profiled_)
  harmless_program(${prefix}caller ../workloads/caller.c)
  harmless_program(${prefix}linked_caller ../workloads/caller.c replay_driver)
  target_compile_definitions(harmless_${prefix}linked_caller PRIVATE LINKED)
endforeach()
foreach(target harmless_profiled_caller harmless_profiled_linked_caller)
  target_compile_options(${target} PRIVATE -pg)
  target_link_options(${target} PRIVATE -pg -rdynamic)
endforeach()

harmless_program(errors errors.c replay_driver)
harmless_program(unwinding unwinding.cc replay_driver)

harmless_program(plugin_host plugin_host.c replay_driver)
set_target_properties(harmless_plugin_host PROPERTIES ENABLE_EXPORTS ON BUILD_RPATH $ORIGIN)
harmless_library(plugin plugin.c)

harmless_library(linked_plugin linked_plugin.c)
target_link_libraries(harmless_linked_plugin PRIVATE replay_driver)
target_link_options(harmless_linked_plugin PRIVATE LINKER:-z,lazy)

harmless_program(cancelling cancelling.c replay_driver)
harmless_program(routes routes.c replay_driver)
harmless_library(shim shim.c)
harmless_library(front front.c)
harmless_library(no_usage no_usage.c)

harmless_program(ring ring.c)
foreach(binding lazy now)
  harmless_library(ring_${binding} ring.c)
  target_link_options(harmless_ring_${binding} PRIVATE LINKER:-z,${binding})
endforeach()

harmless_library(lock_holders lock_holders.c)
foreach(name first second)
  harmless_library(neighbour_${name} neighbour.c)
  target_compile_definitions(harmless_neighbour_${name} PRIVATE NAME="${name}")
endforeach()

# Gaps between its segments, as patchelf leaves, make the loader report each one on its own.
target_link_options(harmless_linked_caller PRIVATE LINKER:-z,max-page-size=0x200000)
