pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)

# Events in, timeline out.
add_library(ckscope_timeline STATIC
  ../label_match.c ../load.c ../selection.c ../spill.c ../swaps.c ../timeline.c
  allocations.c builder.c call_budget.c caller_side.c calls.c command_side.c custom_storage.c
  failures.c history.c join.c marks.c operations.c origin.c processes.c servers.c stacks.c stages.c
  startups.c store.c symbols.c target_side.c totals.c transitions.c)
# The same, while a spool is followed.
target_sources(ckscope_timeline PRIVATE digest.c live.c)
# libsupc++ is static, and only its demangler is taken.
target_link_libraries(ckscope_timeline PUBLIC ckscope_common ckscope_source PRIVATE PkgConfig::LIBDW supc++)
