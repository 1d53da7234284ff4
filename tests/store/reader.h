/* Reads a store file as the process that wrote it would, taking its header for the receipt's. */
#pragma once

#include "common/store/format.h"
#include "tracepoints/events.h"

/* A header that could be no receipt's counts as damaged. `into` has room for `size` bytes. */
enum store_problem read_store_file(int fd, char *into, size_t size, struct store_header *header);

/*
 * An input is a byte of flags, two of the file's size, its header, and then the starts of its index
 * and its data. The flags have hashes put right, since no fuzzer would guess them.
 */
int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size);
