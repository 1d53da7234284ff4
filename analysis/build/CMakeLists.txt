pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)

# Events in, timeline out.
add_library(ckscope_timeline STATIC
  ../load.c ../timeline.c
  allocations.c builder.c caller_side.c calls.c failures.c join.c operations.c processes.c
  symbols.c target_side.c)
target_link_libraries(ckscope_timeline PUBLIC ckscope_common ckscope_source PRIVATE PkgConfig::LIBDW)
