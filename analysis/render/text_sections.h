/* The sections of the text report, in their order. */
#pragma once

#include "analysis/render/screen.h"
#include "analysis/report.h"
#include "analysis/words.h"

/* The card, the driver and the link. */
void text_origin(struct screen *screen, const struct timeline *timeline);

/* Says so if the trace is replayed, has lost events or is damaged. `name` may be "this trace". */
void text_caveats(struct screen *screen, const struct timeline *timeline, const char *name);

void text_predictions(struct screen *screen, const struct report *report);
void text_summary(struct screen *screen, const struct report *report, bool verbose);
void text_rank_totals(struct screen *screen, const struct report *report);
void text_ranks(struct screen *screen, const struct report *report, bool verbose);
void text_cost_models(struct screen *screen, const struct report *report);
void text_plot(struct screen *screen, const struct cost_model *model, struct link link);
void text_details(struct screen *screen, const struct report *report, bool verbose);

/* Whether a series gets its phases and details shown: of many sizes, only the largest does. */
bool series_is_featured(const struct report *report, const struct series *series);
