/* Samples, grouped by server, and Prometheus's text format for them. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "common/labels.h"

/*
 * Past these limits, the server that was idle for longest is forgotten, and a new series is left
 * out.
 */
#define REGISTRY_SERVERS_MAX 256
#define REGISTRY_SERIES_MAX 512 /* of one server */

enum metric_type {
    METRIC_COUNTER,
    METRIC_GAUGE,
    METRIC_HISTOGRAM, /* of seconds */
};

struct metric {
    const char *name; /* after "ckscope_" */
    enum metric_type type;
    const char *help;
};

/* Names and values in turn. Each name must be among the OWN_LABELS of registry.c. */
#define WITH(...) ((const char *const[]){__VA_ARGS__, NULL})

struct registry *registry_new(void);
void registry_free(struct registry *registry);

/* The samples of the server with those labels, which may be NULL. Valid until the next call. */
struct samples *registry_server(struct registry *registry, const struct labels *labels);

/* A counter's or a gauge's value, which starts at 0. `with` may be NULL. */
double *samples_value(struct samples *samples, const struct metric *metric,
                      const char *const *with);
void samples_observe(struct samples *samples, const struct metric *metric, const char *const *with,
                     double seconds);

/* Sets every series of a gauge to 0: of one server, or of all. */
void samples_reset(struct samples *samples, const struct metric *metric);
void registry_reset(struct registry *registry, const struct metric *metric);

uint64_t registry_forgotten_servers(const struct registry *registry);

void registry_write(const struct registry *registry, GString *text);
