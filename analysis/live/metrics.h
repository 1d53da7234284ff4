/* What `ckscope watch` counts. docs/operating.md lists the metrics. */
#pragma once

#include "analysis/live/live.h"

struct spool_state {
    bool is_readable;
    bool is_replayed;
    uint64_t files, bytes;
    uint64_t limit_bytes; /* 0 for none */
    uint64_t read_bytes;
    uint64_t deleted_files;
    uint64_t lost_events;
};

/* An operation counts as hung once it has had no event for that long. */
struct metrics *metrics_new(int64_t hung_after_ns);
void metrics_free(struct metrics *metrics);

/* The caller must still set the listener's `writers` and the two functions that ask about them. */
struct live_listener metrics_listener(struct metrics *metrics);

/* Call before each pass, because a pass counts the running operations anew. */
void metrics_begin_pass(struct metrics *metrics);
void metrics_end_pass(struct metrics *metrics, const struct spool_state *spool);

/* In Prometheus's text format. */
GString *metrics_text(const struct metrics *metrics);
