/* The CKSCOPE_REPLAY_* variables, which README.md explains. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MAX_BUFFERS 8
#define MAX_THREADS 8
#define MAX_DEVICES 16

enum place {
    PLACE_NOWHERE,
    PLACE_LOCK,
    PLACE_CHECKPOINT,
    PLACE_RESTORE,
    PLACE_UNLOCK,
    PLACE_STAGING,
    PLACE_COPY_OUT,
    PLACE_COPY_IN,
    PLACE_COMPLETE,
};

enum harm {
    HARM_NONE,
    HARM_BYTE,
    HARM_COUNTER,
};

struct settings {
    enum place fail;
    uint64_t fail_times;
    uint32_t fail_status;
    uint32_t fail_errno;
    uint32_t fail_result;
    enum place hang;
    enum place crash;
    bool ruins;
    const char *peer_file;
    enum harm harm;
    uint32_t lock_wait_ms;
    bool other_protocol;
    bool map_fixed;
    bool reads_maps;
    uint32_t buffers;
    uint32_t threads;
    uint32_t devices;
    const char *cards; /* a letter for each of the first devices */
    uint8_t host;
    uint64_t context_size;
    uint64_t device_size;
    int cuda_version; /* 0 for the library's own */
};

/* Read when the library is loaded. */
extern struct settings settings;
