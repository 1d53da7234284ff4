/* CKSCOPE_STORE_REUSE: the files that a process keeps from a restore to its next checkpoint. */
#pragma once

#include "preload/store/buffer.h"

/* Keeps the file of a buffer that the driver has finished with. The file must still be open. */
void reuse_keep(const struct stored_buffer *buffer);

/*
 * Opens a kept file for the buffer, and reads its index as the old head. A file that cannot be
 * rewritten safely loses its name instead, and the result is false.
 */
bool reuse_take_over(struct stored_buffer *buffer);

void reuse_remove_all(void);
void reuse_forget_parent(void);
