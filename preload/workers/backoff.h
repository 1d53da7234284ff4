/* Waiting that spins briefly, then yields to whoever needs the CPU, and then sleeps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct backoff {
    unsigned rounds;
};

void backoff_wait(struct backoff *backoff);

/* Whether the waiter has slept for `ns`, not counting the time that it spun. */
bool backoff_has_slept(const struct backoff *backoff, int64_t ns);
