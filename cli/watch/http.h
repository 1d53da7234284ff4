/* Serves /metrics, through libmicrohttpd, on the calling thread. */
#pragma once

#include "analysis/live/metrics.h"

#define DEFAULT_PORT "9477"

/*
 * Listens at "ADDRESS:PORT", or on loopback at "PORT" or ":PORT". Clients wait until http_serve().
 * Port 0 is any free one.
 */
struct http *http_listen(const char *address, const struct metrics *metrics, GError **error);
void http_close(struct http *http);

const char *http_url(const struct http *http);

/* Answers what comes within that time. It returns sooner after a request or a signal. */
void http_serve(struct http *http, int timeout_ms);
