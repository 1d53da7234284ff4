# cmake --build build --target bundle
add_custom_target(bundle
  COMMAND ${CMAKE_COMMAND} -E env CC=${CMAKE_C_COMPILER} STRIP=${CMAKE_STRIP} SYSROOT=${CMAKE_SYSROOT}
          ${CMAKE_CURRENT_SOURCE_DIR}/make-bundle ${PROJECT_BINARY_DIR}
          ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_DATAROOTDIR}
          ${PROJECT_BINARY_DIR}/ckscope-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR}.tar.gz
  VERBATIM USES_TERMINAL)
ckscope_targets_below(parts preload tracepoints probe cli packaging/manual)
add_dependencies(bundle ${parts})

# make-bundle compiles this itself, for the ICU that it finds. Here it gets our warnings and lint.
add_library(no_icu OBJECT no_icu.c)
target_compile_definitions(no_icu PRIVATE ICU_MAJOR="0")
