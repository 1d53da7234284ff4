add_library(ckscope_common STATIC
  aligned_mapping.c cgroup.c driver_version.c folder.c host.c labels.c loaded_object.c memory.c own_fd.c pci.c
  setting.c setup_page.c sysfile.c units.c warn.c write_signals.c)
target_link_libraries(ckscope_common PUBLIC ${CMAKE_DL_LIBS})

add_subdirectory(store)
