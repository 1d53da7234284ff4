#pragma once

#include <errno.h>
#include <pthread.h>

/*
 * Runs our own part of a wrapper and leaves errno as it was. The thread cannot be cancelled in it,
 * so a request to cancel takes effect where it would without us.
 */
#define KEEPING_ERRNO(...)                                                                         \
    do {                                                                                           \
        int kept_errno = errno, kept_cancel_state;                                                 \
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &kept_cancel_state);                        \
        __VA_ARGS__;                                                                               \
        pthread_setcancelstate(kept_cancel_state, NULL);                                           \
        errno = kept_errno;                                                                        \
    } while (0)
