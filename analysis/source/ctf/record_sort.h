/* Sorts spool records by time in fixed memory: sorted batches go to a file, and are merged. */
#pragma once

#include "analysis/source/record.h"

/* Borrows an empty file, which is open for reading and writing. */
struct record_sort *record_sort_new(FILE *scratch);
void record_sort_free(struct record_sort *sort);

void record_sort_add(struct record_sort *sort, const struct record *record);

typedef void record_handler(void *context, const struct record *record);

/* Records of equal times keep their order. False, with errno, if the file has failed. */
bool record_sort_finish(struct record_sort *sort, record_handler *handle, void *context);
