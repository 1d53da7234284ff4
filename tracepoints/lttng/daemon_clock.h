/*
 * LTTng stamps events with CLOCK_MONOTONIC, and its daemon stamps the same packets with its own. In
 * another time namespace, as after CRIU's restore, the two differ and the stream is unreadable. So
 * LTTng is given the daemon's clock. These replace its calls of the same names.
 */
#pragma once

#include <sys/socket.h>
#include <time.h>

int lttng_clock_connect(int fd, const struct sockaddr *address, socklen_t length);
int lttng_clock_gettime(clockid_t clock, struct timespec *now);
