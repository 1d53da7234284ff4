add_subdirectory(manual)
add_subdirectory(bundle)

install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(FILES ${CKSCOPE_D3_LICENCE} DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright.d3)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY deploy DESTINATION ${CMAKE_INSTALL_DOCDIR}/packaging)
# The CRIU that ./quickstart has put into the build, if it has.
install(DIRECTORY ${CKSCOPE_BUILD_PRIVATE_DIR}/criu DESTINATION ${CKSCOPE_INSTALL_PRIVATE_DIR}
        USE_SOURCE_PERMISSIONS OPTIONAL COMPONENT criu)

# cmake --build build --target package
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The ckscope authors" CACHE STRING "Maintainer of the .deb")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_PACKAGE_DESCRIPTION
  "ckscope is preloaded into an unmodified GPU server, traces each checkpoint
and restore with LTTng or into plain files, and reports on them.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# dpkg-shlibdeps sees the libraries, also those of our modules, but not the programs that we run.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "lttng-tools (>= 2.13)")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS babeltrace2)
# The .deb leaves CRIU to the distribution, as it does every library.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "criu (>= 4.2)")
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} ${PROJECT_NAME} Unspecified /)
include(CPack)
