# The build tree has the shape of an installation, so every part finds the others by a relative
# path: bin/ckscope, lib/libckscope.so, and lib/ckscope/ for what users never name.
include(GNUInstallDirs)

set(CKSCOPE_BUILD_BINDIR ${PROJECT_BINARY_DIR}/bin)
set(CKSCOPE_BUILD_LIBDIR ${PROJECT_BINARY_DIR}/lib)
set(CKSCOPE_BUILD_PRIVATE_DIR ${CKSCOPE_BUILD_LIBDIR}/ckscope)
set(CKSCOPE_INSTALL_PRIVATE_DIR ${CMAKE_INSTALL_LIBDIR}/ckscope)

file(RELATIVE_PATH bindir_to_libdir ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
add_compile_definitions(CKSCOPE_BINDIR_TO_LIBDIR="${bindir_to_libdir}")

# Builds and installs a program or module into lib/ckscope/, or into a folder below it.
function(ckscope_private_target target)
  set_target_properties(${target} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CKSCOPE_BUILD_PRIVATE_DIR}/${ARGN}
    LIBRARY_OUTPUT_DIRECTORY ${CKSCOPE_BUILD_PRIVATE_DIR}/${ARGN})
  install(TARGETS ${target}
    RUNTIME DESTINATION ${CKSCOPE_INSTALL_PRIVATE_DIR}/${ARGN}
    LIBRARY DESTINATION ${CKSCOPE_INSTALL_PRIVATE_DIR}/${ARGN} NAMELINK_SKIP)
endfunction()

# Sets `result` to every target that the named folders of the project and their subfolders build.
function(ckscope_targets_below result)
  set(all)
  foreach(folder ${ARGN})
    get_filename_component(folder ${folder} ABSOLUTE BASE_DIR ${PROJECT_SOURCE_DIR})
    get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
    get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
    ckscope_targets_below(below ${subfolders})
    list(APPEND all ${targets} ${below})
  endforeach()
  set(${result} ${all} PARENT_SCOPE)
endfunction()
