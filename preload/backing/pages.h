/* What boost asks of the kernel's memory management. Each request may be refused without harm. */
#pragma once

#include <stdbool.h>

#include "common/host.h"
#include "preload/base/mapping.h"

/* The driver's mapping, but with no pages yet, and on a huge page's boundary unless it is fixed. */
char *pages_map(const struct mapping *staging);

/* Memory for one operation: huge pages where there are any, and nothing for a forked child. */
char *pages_map_own(size_t length);

/* Reserves addresses that cannot be touched: at `address`, or if NULL on a huge page's boundary. */
char *pages_reserve(void *address, size_t length);

/* Whether a limit counts the process's mappings, so that each of ours leaves the host less. */
bool pages_are_limited(void);

/* Keeps the pages that fit. On failure the old mapping is gone too, and the result is NULL. */
char *pages_resize(char *start, size_t length, size_t new_length);

/* Gives the range pages of its own. It changes no byte, even beside a copy into that range. */
void pages_touch(void *start, size_t offset, size_t size);

bool pages_make_huge(char *start, size_t length);
void pages_prefer_node(char *start, size_t length, int node);
void pages_pass_to_children(char *start, size_t length, bool pass);

/* The range reads as zeros afterwards. */
bool pages_discard(char *start, size_t length);

/* The pages stay until the kernel needs them, or for good once they are written again. */
bool pages_offer_back(char *start, size_t length);

/* After such an offer: whether the kernel noted it. A sandbox may accept it and do nothing. */
bool pages_offer_was_heard(void);
