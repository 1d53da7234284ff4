/*
 * What the preload really does in its process, for ckscope's commands to read. Each part of the
 * preload keeps its own fields true.
 *
 * It starts a small page of the library's writable data. So it costs no system call, a fork and
 * CRIU carry it along, and another process finds it through /proc/PID/maps and /proc/PID/mem.
 * Images outlive releases: take new fields from `spare`, and change nothing.
 */
#pragma once

#include <stdint.h>

#include "common/labels.h"
#include "common/store/receipt.h"

#define SETUP_PAGE_MAGIC "CKSCOPE SETUP 1"

enum setup_sink {
    SETUP_NO_SINK,
    SETUP_SPOOL,
    SETUP_LTTNG,
    SETUP_UNKNOWN_SINK, /* never in a page */
};

/*
 * What the driver's thread has seen while checkpointed (preload/operation/stops.h). Each count
 * rises when the thread next wakes, and wraps round.
 */
struct stop_counts {
    uint8_t dumps; /* that found it asleep */
    uint8_t all;   /* also pauses, which look like dumps that found it awake */
};

/* Folders are absolute, as the process sees them. A text that is not set is empty. */
struct setup_page {
    char magic[16];
    uint8_t sink;            /* enum setup_sink */
    uint8_t lttng_failed;    /* `sink` is what stepped in */
    uint8_t wants_boost;     /* or the store */
    uint8_t boost_stays_off; /* with this driver, and so does the store */
    uint8_t reuses_store;
    uint8_t denies_io_uring;
    char recording[16]; /* CKSCOPE_RECORDING */
    char labels[LABELS_TEXT_MAX + 1];
    char store[STORE_PATH_MAX];
    char spool[4096]; /* also one that only stands by for LTTng */
    char lttng_home[4096];
    struct stop_counts stops;
    uint8_t holds_late_threads; /* in its next checkpoint (preload/operation/late_threads.h) */
    char spare[509];            /* zeros */
};

extern struct setup_page setup_page;
