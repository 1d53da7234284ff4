ckscope_replay_library(replay_old_driver 550.127.05)
target_compile_definitions(replay_old_driver PRIVATE WITHOUT_CHECKPOINT_API)
set_target_properties(replay_old_driver PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/old-driver)

ckscope_replay_library(replay_new_driver 615.71.09
  ${PROJECT_SOURCE_DIR}/probe/replay/checkpoint_api.c
  ${PROJECT_SOURCE_DIR}/probe/replay/custom_storage.c)
target_compile_definitions(replay_new_driver PRIVATE WITH_CUSTOM_STORAGE)
set_target_properties(replay_new_driver PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/new-driver)

ckscope_unit_test(test_names SOURCES test_names.c LIBRARIES ckscope_names)

find_package(CUDAToolkit 12.8 QUIET)
if(CUDAToolkit_FOUND)
  add_library(check_cuda_declarations OBJECT declarations.c)
  target_include_directories(check_cuda_declarations SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()
