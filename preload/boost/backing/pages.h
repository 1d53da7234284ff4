/* What boost asks of the kernel's memory management. Each request may be refused without harm. */
#pragma once

#include <stdbool.h>

#include "common/units.h"
#include "preload/mapping.h"

#define HUGE_PAGE (2 * MIB)

/* The driver's mapping, but with no pages yet, and on a huge page's boundary unless it is fixed. */
char *pages_map(const struct mapping *staging);

/* Keeps the pages that fit. On failure the old mapping is gone too, and the result is NULL. */
char *pages_resize(char *start, size_t length, size_t new_length);

bool pages_make_huge(char *start, size_t length);
void pages_prefer_node(char *start, size_t length, int node);
void pages_pass_to_children(char *start, size_t length, bool pass);

/* The range reads as zeros afterwards. */
bool pages_discard(char *start, size_t length);

/* The pages stay until the kernel needs them, or for good once they are written again. */
bool pages_offer_back(char *start, size_t length);
