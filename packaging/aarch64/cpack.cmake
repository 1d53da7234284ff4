# Has dpkg-shlibdeps work out the .deb's dependencies from the sysroot's packages.
get_filename_component(sysroot ${CMAKE_CURRENT_LIST_DIR}/../../build-sysroot ABSOLUTE)
set(ENV{DEB_HOST_ARCH} arm64)
set(ENV{DPKG_ADMINDIR} ${sysroot}/var/lib/dpkg)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS
    ${sysroot}/lib/aarch64-linux-gnu ${sysroot}/usr/lib/aarch64-linux-gnu)
