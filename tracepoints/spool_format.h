/*
 * A spool is a folder of files, each of one process: a header, then records, all little-endian.
 *
 * A record is its head and then the event's fields in the schema's order, packed, each text ended
 * by a zero byte. A reader skips an id or trailing fields that it does not know, and takes missing
 * trailing fields as zero. Threads append on their own, so times ascend only within a thread.
 */
#pragma once

#include <stddef.h>

#include "tracepoints/events.h"

#define SPOOL_MAGIC "CKSPOOL"
#define SPOOL_VERSION 1
#define SPOOL_SUFFIX ".spool"
/* The name that a file gets when a write to it has failed: later events are lost. */
#define SPOOL_CUT_SUFFIX ".cut.spool"

#define SPOOL_RECORD_MAX 2560
#define SPOOL_TEXT_MAX 400 /* longer text is cut */

struct spool_header {
    char magic[8];
    uint32_t version;
} __attribute__((packed));

struct spool_record_head {
    uint16_t size; /* with this head */
    uint16_t id;
    uint64_t time_ns; /* CLOCK_MONOTONIC; the file's last `process` event has its offset */
} __attribute__((packed));

/* Returns the size of the record. */
size_t spool_encode(const struct event *event, uint64_t time_ns, char record[SPOOL_RECORD_MAX]);
