/*
 * A digest is what is kept of one side while a spool is followed. It is enough for the builder to
 * find the outcome, the phases and the bytes, and it does not grow with the side's calls.
 */
#pragma once

#include "analysis/source/reader.h"
#include "analysis/source/record.h"

struct digest {
    GByteArray *records; /* their times are Unix times */
    GByteArray *latest;  /* the last record, if it is not among those */
    int64_t clock_offset_ns;
    int64_t last_ns;
    uint64_t errors; /* a bit for each errno with which a kept call failed */
    bool has_operation;
};

void digest_init(struct digest *digest, const struct record *first, int64_t unix_ns);
void digest_clear(struct digest *digest);
void digest_add(struct digest *digest, const struct record *record, const struct event *event);
void digest_replay(const struct digest *digest, event_handler *handle, void *context);
