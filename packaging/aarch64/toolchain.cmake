# Builds for AArch64 on Debian, against the libraries that unpack-sysroot has put in build-sysroot/.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(triplet aarch64-linux-gnu)

get_filename_component(CMAKE_SYSROOT ${CMAKE_CURRENT_LIST_DIR}/../../build-sysroot ABSOLUTE)
if(NOT EXISTS ${CMAKE_SYSROOT}/contents)
  message(FATAL_ERROR "There are no AArch64 libraries: run ${CMAKE_CURRENT_LIST_DIR}/unpack-sysroot")
endif()

# The emulator is not only for tests: the build runs a program that writes the man page.
find_program(cross_compiler ${triplet}-gcc NO_CMAKE_FIND_ROOT_PATH)
find_program(emulator qemu-aarch64 NO_CMAKE_FIND_ROOT_PATH)
if(NOT cross_compiler OR NOT emulator)
  message(FATAL_ERROR "Cross tools are missing. As root: apt-get install g++-${triplet} qemu-user")
endif()

set(CMAKE_C_COMPILER ${triplet}-gcc)
set(CMAKE_CXX_COMPILER ${triplet}-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR env QEMU_LD_PREFIX=${CMAKE_SYSROOT} qemu-aarch64 -cpu neoverse-n1)

# The compiler has a glibc of its own, which must not be mixed with the sysroot's.
set(libraries ${CMAKE_SYSROOT}/usr/lib/${triplet})
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT
      "-Wl,-rpath-link,${CMAKE_SYSROOT}/lib/${triplet}:${libraries}")
endforeach()

set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
set(ENV{PKG_CONFIG_LIBDIR} ${libraries}/pkgconfig:${CMAKE_SYSROOT}/usr/share/pkgconfig)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit ON)

set(CPACK_DEBIAN_PACKAGE_ARCHITECTURE arm64)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/cpack.cmake)
