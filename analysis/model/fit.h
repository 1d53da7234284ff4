/* A least-squares line through times at several sizes. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct point {
    double bytes;
    double ns;
};

/* Neither term is negative. */
struct line {
    unsigned points;
    double fixed_ns;
    double ns_per_byte;
    double spread_ns;   /* the standard deviation about the line; -1 with too few points */
    double slope_error; /* the standard error of ns_per_byte */
    double mean_bytes;
    bool bends_upward; /* the points ask for a negative fixed cost */
};

/*
 * `points` holds struct point, one or more. The slope is held at `least_slope` or above, unless
 * that would take a negative fixed cost.
 */
struct line line_fit(const GArray *points, double least_slope);

/* The line of that slope through the centre of the points, as an estimate of line_fit()'s. */
struct line line_with_slope(const GArray *points, double ns_per_byte);

/* Whether the slope is more than the scatter explains. Two points have no scatter to judge by. */
bool line_climbs(const struct line *line);

/* How many standard errors a result can be off by chance, with that many degrees of freedom. */
double errors_by_chance(double freedom);

/*
 * A line for points that show no slope. `per_byte_share` of their time is taken to grow with size.
 */
struct line line_assume(const GArray *points, double per_byte_share);

double line_at(const struct line *line, double bytes);

/* The standard deviation of one more run of that size; -1 if it is not known. */
double line_spread_at(const struct line *line, double bytes);

/* Bytes per second; 0 if the time does not depend on the size. */
double line_rate(const struct line *line);
