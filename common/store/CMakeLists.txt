# Only xxHash's header is used, inlined, so that the preload still links libc alone.
find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT XXHASH_INCLUDE_DIR)
  message(FATAL_ERROR "xxhash.h was not found. On Debian: apt-get install libxxhash-dev")
endif()
# Before 0.8, XXH3 gave other hashes, and a store file would pass for damaged elsewhere.
file(STRINGS ${XXHASH_INCLUDE_DIR}/xxhash.h too_old REGEX "define XXH_VERSION_MINOR +[0-7]$")
if(too_old)
  message(FATAL_ERROR "${XXHASH_INCLUDE_DIR}/xxhash.h is older than 0.8. Copy a newer one to a "
                      "folder, and name that with -DXXHASH_INCLUDE_DIR=DIR")
endif()

add_library(ckscope_store_format STATIC format.c hash.c)

set(variants baseline)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  list(APPEND variants avx2 avx512f)
endif()
foreach(variant ${variants})
  add_library(store_hash_${variant} OBJECT hash_variant.c)
  target_include_directories(store_hash_${variant} SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
  target_compile_definitions(store_hash_${variant} PRIVATE STORE_HASH_VARIANT=store_hash_${variant})
  # Boost's workers hash, and the stack's canary is thread-local.
  target_compile_options(store_hash_${variant} PRIVATE -O3 -fno-stack-protector)
  if(NOT variant STREQUAL baseline)
    target_compile_options(store_hash_${variant} PRIVATE -m${variant})
  endif()
  target_sources(ckscope_store_format PRIVATE $<TARGET_OBJECTS:store_hash_${variant}>)
endforeach()
