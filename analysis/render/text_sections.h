/* The sections of the text report, in their order. */
#pragma once

#include "analysis/describe/operation.h"
#include "analysis/render/screen.h"
#include "analysis/report/report.h"

/* The card, the driver and the link. */
void text_origin(struct screen *screen, const struct timeline *timeline);

/* Says so if the trace is replayed, has lost events or is damaged. `name` may be "this trace". */
void text_caveats(struct screen *screen, const struct timeline *timeline, const char *name);

/* A line for each set of labels, with its ranks and GPUs. */
void text_servers(struct screen *screen, const struct timeline *timeline, bool verbose);

/* Adds any labels to the line, or below it where they do not fit. No line end. */
void text_labels(struct screen *screen, const char *labels);

/* Says how many series did not fit a brief list. `kinds` is "actions" or "commands". */
void text_more_series(struct screen *screen, const struct timeline *timeline, unsigned count,
                      const char *kinds);

/* The starts by `ckscope run`: every one if `verbose`, or else a bounded number of kinds. */
void text_starts(struct screen *screen, const struct timeline *timeline, bool verbose);

void text_predictions(struct screen *screen, const struct report *report);
void text_history(struct screen *screen, const struct report *report, bool verbose);
void text_transition(struct screen *screen, const struct transition *transition);

/* The sections of the full report. */
void text_transitions(struct screen *screen, const struct report *report);
void text_operations(struct screen *screen, const struct report *report);
void text_findings(struct screen *screen, const GPtrArray *findings);
void text_ranks(struct screen *screen, const struct report *report);
void text_cost_models(struct screen *screen, const struct report *report);
void text_details(struct screen *screen, const struct report *report);

/* The sections of the brief report. Each has a bound on its lines, however long the trace is. */
void text_brief_transitions(struct screen *screen, const struct report *report);
void text_brief_operations(struct screen *screen, const struct report *report);
void text_brief_ranks(struct screen *screen, const struct report *report);
void text_brief_cost_models(struct screen *screen, const struct report *report);
void text_brief_findings(struct screen *screen, const GPtrArray *findings);
