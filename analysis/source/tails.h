/*
 * Finds the recent events of a spool without reading the old ones. Its files are taken from their
 * ends, the one with the latest unread event first. File times play no part: a copy loses them.
 */
#pragma once

#include "analysis/source/search.h"

#define TAIL_UNREAD UINT64_MAX

/* Borrows the array of struct spool_file. Nothing is taken yet. */
struct tails *tails_new(const GArray *spools);
void tails_free(struct tails *tails);

/* Takes the events back to `unix_ns`, and then about `bytes` more. */
void tails_extend(struct tails *tails, int64_t unix_ns, uint64_t bytes);

/* The horizon: every event after it has been taken. INT64_MIN once all events have been. */
int64_t tails_horizon_ns(const struct tails *tails);

/*
 * Where to read a file from: 0, the offset of a `process` event, or TAIL_UNREAD. That is a cycle
 * before the horizon, because what an operation means can depend on the ones before it.
 */
uint64_t tails_offset(const struct tails *tails, unsigned index);
