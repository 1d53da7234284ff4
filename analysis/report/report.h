/* A timeline and everything derived from it: all that a renderer sees. */
#pragma once

#include "analysis/assemble/load.h"
#include "analysis/figures/ranks.h"
#include "analysis/figures/series.h"
#include "analysis/figures/transition_series.h"
#include "analysis/findings/findings.h"
#include "analysis/history/trends.h"
#include "analysis/model/cost_model.h"
#include "analysis/report/gate.h"
#include "analysis/timeline/timeline.h"

struct report {
    struct timeline *timeline;
    GPtrArray *series;            /* struct series *, by first start */
    GPtrArray *transition_series; /* struct transition_series *, by first start */
    GPtrArray *rank_groups;       /* struct rank_group *, by start */
    GPtrArray *cost_models; /* struct cost_model *: one for each action and mode that copied */
    GPtrArray *findings;    /* struct finding *, most important first */
    GArray *predictions;    /* struct prediction: empty until report_predict() */
    GPtrArray *histories;   /* struct server_history *: NULL until report_add_history() */
    struct selection selection;
    struct gate_verdict *verdict; /* NULL until report_judge() */
};

/* Takes over the timeline. */
struct report *report_new(struct timeline *timeline);
struct report *report_load(const char *folder, enum load_detail detail, GError **error);
struct report *report_load_selection(const char *folder, enum load_detail detail,
                                     struct selection selection, GError **error);
void report_free(struct report *report);

typedef struct report Report; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Report, report_free)

/* Adds each cost model's prediction for that much device memory. */
bool report_predict(struct report *report, uint64_t device_bytes, GError **error);

void report_add_history(struct report *report);
void report_judge(struct report *report, struct gate gate);

/* "The last swap, from 2030-01-31 14:05:00 CET", or "" for a whole trace. */
struct short_text describe_selection(const struct report *report);
