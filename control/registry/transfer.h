/*
 * One push or pull. It runs in a process of its own, which alone loads the module with libcurl,
 * zstd and OpenSSL. So other commands start without those, and a transfer is ended by a signal
 * wherever it waits. The command sees it through shared memory and a pipe.
 */
#pragma once

#include <stdatomic.h>

#include "control/registry/registry.h"
#include "tracepoints/events.h"

#define REGISTRY_MODULE "registry.so"

struct transfer_request {
    const struct registry *registry;
    const char *reference;
    const char *folder; /* the snapshot to send, or the unfinished one to fill */
    const char *base;   /* for a push: the tag that may have its blocks; NULL to look for one */
    char **neighbours;  /* for a pull: local snapshots that may have its blocks */
    int64_t timeout_ns; /* how long the registry may be silent */
    bool is_optional;   /* the caller can do without, so a slow registry is given up at once */

    /* For a push: */
    bool is_in_background;
    bool is_afresh;      /* no blob that the registry has is used */
    const char *created; /* the snapshot's, in ISO 8601; or NULL */
    bool spares_newer;   /* if the tag has a later snapshot, that stays and nothing is sent */
};

/* The codes of TRANSFER_ERROR. Other failures may pass if the transfer is tried again. */
enum transfer_fault {
    TRANSFER_ABSENT = 1,
    TRANSFER_UNTRUSTED,
};

#define TRANSFER_ERROR g_quark_from_static_string("ckscope-transfer")
#define distrust(error, ...)                                                                       \
    (g_set_error(error, TRANSFER_ERROR, TRANSFER_UNTRUSTED, __VA_ARGS__), false)

#define PUSH_AFRESH "; push the snapshot again with --afresh"

struct transfer_state {
    _Atomic uint64_t done_bytes, total_bytes; /* of data, in the stage that is open */
    _Atomic uint64_t sent_bytes, received_bytes;
    atomic_bool is_usable; /* a pull has all but the GPUs' bytes, so that a restore can begin */
    atomic_bool is_whole;  /* all blocks are in place, and `figures` and `digest` are set */
    struct event_transfer figures;
    char digest[80];

    atomic_bool has_failed;
    enum transfer_fault fault;
    char failure[1024];
};

/* One message on the pipe. */
struct transfer_news {
    char stage[24]; /* that begins, or "" if the state has changed */
    uint64_t bytes; /* that the open stage has moved so far */
};

struct transfer {
    struct transfer_request request;
    struct transfer_state *state;
    int news;
};

/* The module's two functions. Each ends the process. */
typedef void transfer_function(const struct transfer *transfer);
__attribute__((visibility("default"))) transfer_function ckscope_push, ckscope_pull;
