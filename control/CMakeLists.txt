add_library(ckscope_driver STATIC driver.c)
target_link_libraries(ckscope_driver PUBLIC ckscope_common PkgConfig::GLIB ${CMAKE_DL_LIBS})
