ckscope_unit_test(units_test SOURCES units_test.c LIBRARIES ckscope_common)
ckscope_unit_test(setting_test SOURCES setting_test.c LIBRARIES ckscope_common)
ckscope_unit_test(write_signals_test SOURCES write_signals_test.c LIBRARIES ckscope_common)
ckscope_unit_test(host_test SOURCES host_test.c LIBRARIES ckscope_common PkgConfig::GLIB)
ckscope_unit_test(schema_test SOURCES schema_test.c LIBRARIES ckscope_schema)
ckscope_unit_test(cgroup_test SOURCES cgroup_test.c LIBRARIES ckscope_common)
target_compile_definitions(cgroup_test PRIVATE CGROUPS="${CMAKE_CURRENT_SOURCE_DIR}/cgroups")

add_library(old_importer SHARED old_importer.c)
target_compile_options(old_importer PRIVATE -fno-builtin -fno-sanitize=all)
target_link_options(old_importer PRIVATE -fno-sanitize=all LINKER:-z,now LINKER:-z,relro)
ckscope_unit_test(loaded_object_test SOURCES loaded_object_test.c
  LIBRARIES ckscope_common old_importer)
