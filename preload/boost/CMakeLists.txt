add_library(ckscope_boost STATIC
  boost.c settings.c
  backing/pages.c backing/prefault.c backing/memory/buffers.c backing/memory/memory.c
  backing/store/buffer.c backing/store/checkpoint.c backing/store/copy.c backing/store/file.c
  backing/store/io.c backing/store/mapped.c backing/store/outcome.c backing/store/pinned.c
  backing/store/restore.c backing/store/reuse.c backing/store/store.c backing/store/streamed.c
  backing/store/table.c
  backing/store/spent.c
  copy/transfer.c copy/vector.c
  workers/backoff.c workers/pool.c workers/ranks.c workers/thread.c workers/workers.c)
target_link_libraries(ckscope_boost PUBLIC ckscope_common ckscope_ioctl ckscope_store_format)
# The canary is thread-local, and a worker may outlive the thread whose storage it shares.
target_compile_options(ckscope_boost PRIVATE -fno-stack-protector)
