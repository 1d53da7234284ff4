ckscope_unit_test(test_fit SOURCES test_fit.c LIBRARIES ckscope_report)

add_executable(print_transition print_transition.c)
target_link_libraries(print_transition PRIVATE ckscope_report)

add_executable(list_names list_names.c)
target_link_libraries(list_names PRIVATE ckscope_report)
