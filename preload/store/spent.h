/*
 * Spent files: those whose bytes are back on the GPU, and that no image needs.
 *
 * Freeing a large file takes long, and a server should not wait for that. So a file loses its name
 * first, and a mapping holds its pages until the caller has had its reply.
 */
#pragma once

void spent_add(const char *path);

/* A file stays if it has a second link, or if `ckscope resume --keep-store` has it locked. */
void spent_remove_names(void);

/* Frees the files whose names the calling thread has removed. */
void spent_free(void);

void spent_forget_parent(void);
