add_executable(jobs_in_turn jobs_in_turn.c)
target_link_libraries(jobs_in_turn PRIVATE ckscope_control)

add_library(like_nfs MODULE like_nfs.c)
# CRIU inherits it, and cannot run with a sanitizer's runtime.
set_target_properties(like_nfs PROPERTIES PREFIX "" COMPILE_OPTIONS "" LINK_OPTIONS "")

ckscope_unit_test(head_start_test SOURCES head_start_test.c LIBRARIES ckscope_control)
ckscope_unit_test(image_memory_test SOURCES image_memory_test.c LIBRARIES ckscope_control)
