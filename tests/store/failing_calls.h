/* Makes chosen system calls fail, in the kernel's place, whichever way and thread makes them. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#define SYSCALLS_MAX 512

struct failing_calls {
    atomic_bool is_armed;
    long number; /* of the call that fails, or -1 */
    unsigned occurrence;
    bool lasts; /* every later one fails too */
    int error;
    bool is_plain_file_system; /* without O_TMPFILE or O_DIRECT, armed or not */
    unsigned counts[SYSCALLS_MAX];
};

/* For this thread and those that it starts, for good. False if the kernel cannot do it. */
bool failing_calls_start(struct failing_calls *plan);
