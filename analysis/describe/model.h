/* What every view says of a cost model and its predictions. */
#pragma once

#include "analysis/describe/describe.h"
#include "analysis/model/cost_model.h"

#define TOO_SCATTERED "too few or too scattered for a fit"

/* Whether the model has anything to show: a fit, or an input that was varied. */
bool cost_model_is_shown(const struct cost_model *model);
bool cost_model_has_varied_input(const struct cost_model *model);

struct short_text describe_model(const struct cost_model *model);       /* its heading */
struct short_text describe_model_basis(const struct cost_model *model); /* fitted to 6 runs */

/* A term that is not known is "-". */
struct line_texts {
    struct quantity fixed, rate, spread;
};

struct line_texts describe_line(const struct line *line);

/* What a reader of the model's lines must know, or NULL. */
const char *cost_model_caveat(const struct cost_model *model);

/* A verdict, such as "does not matter", and its figures: empty if the input was not varied. */
const char *describe_verdict(const struct factor *factor);
struct short_text describe_factor(enum input input, const struct factor *factor);

/* `predictions` holds one struct prediction or more. */
struct short_text describe_predictions(const GArray *predictions); /* their heading */
GPtrArray *prediction_caveats(const GArray *predictions);          /* char *, gravest first */

/* about 75.1 s +/- 1.20 s and 151 GB (140.5 GiB) of host memory */
struct short_text describe_prediction(const struct prediction *prediction);
