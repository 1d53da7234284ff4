/* Opening the file that a receipt names, and all that can be checked before its data is read. */
#pragma once

#include "preload/store/buffer.h"

/* On failure the buffer is closed and as it was, and `open.facts.error` may say more. */
enum store_problem stored_open(struct stored_buffer *buffer);

/* Reads the head of an open file, which is to have that header. Sets `error` to errno or 0. */
enum store_problem store_read_head(struct store_file *file, const struct store_header *expected,
                                   struct file_head *head, int *error);
