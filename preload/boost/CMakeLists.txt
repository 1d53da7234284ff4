add_library(ckscope_boost STATIC
  boost.c settings.c
  backing/memory/buffers.c backing/pages.c backing/prefault.c
  copy/transfer.c copy/vector.c
  workers/pool.c workers/ranks.c workers/thread.c workers/workers.c)
target_link_libraries(ckscope_boost PUBLIC ckscope_common)
# The canary is thread-local, and a worker may outlive the thread whose storage it shares.
target_compile_options(ckscope_boost PRIVATE -fno-stack-protector)
