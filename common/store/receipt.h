/*
 * All that a checkpointed process keeps of a store file: which one to trust.
 *
 * A receipt has a mapping to itself, one page, anonymous and read-only. So no stray write changes
 * it, CRIU carries it along, and another process can find it through /proc/PID/maps and
 * /proc/PID/mem. It is there from the reply to a checkpoint until the driver has restored the
 * bytes. Images outlive releases: add fields at the end, and change nothing.
 */
#pragma once

#include "common/store/format.h"

#define STORE_RECEIPT_MAGIC "CKSTORE RECEIPT"
#define STORE_PATH_MAX 3072

struct store_receipt {
    char magic[16];
    struct store_header header;
    char path[STORE_PATH_MAX]; /* absolute, as the process sees it; a restore follows links */
    uint8_t awaits_arrival;    /* its restore waits for a file that is arriving: see format.h */
};
_Static_assert(sizeof(struct store_receipt) <= SMALL_PAGE, "a receipt fits one page");
