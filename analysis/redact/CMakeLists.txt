add_library(ckscope_redact STATIC redactor.c rules.c)
target_link_libraries(ckscope_redact PUBLIC ckscope_timeline)
