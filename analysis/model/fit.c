#include "analysis/model/fit.h"

#include <math.h>

#include "analysis/figures/figures.h"

struct point_sums {
    double mean_bytes;
    double mean_ns;
    double bytes_bytes; /* sums of products about the means */
    double bytes_ns;
};

static struct point_sums point_sums_of(const GArray *points)
{
    struct point_sums sums = {0};
    for (guint i = 0; i < points->len; i++) {
        const struct point *point = &g_array_index(points, struct point, i);
        sums.mean_bytes += point->bytes / points->len;
        sums.mean_ns += point->ns / points->len;
    }
    for (guint i = 0; i < points->len; i++) {
        const struct point *point = &g_array_index(points, struct point, i);
        double bytes = point->bytes - sums.mean_bytes;
        sums.bytes_bytes += bytes * bytes;
        sums.bytes_ns += bytes * (point->ns - sums.mean_ns);
    }
    return sums;
}

/* The standard deviation about the line of that slope through the centre, with `terms` fitted. */
static double spread_about(const GArray *points, const struct point_sums *sums, double ns_per_byte,
                           unsigned terms)
{
    if (points->len <= terms)
        return -1;
    double fixed_ns = sums->mean_ns - ns_per_byte * sums->mean_bytes, squares = 0;
    for (guint i = 0; i < points->len; i++) {
        const struct point *point = &g_array_index(points, struct point, i);
        squares += pow(point->ns - (fixed_ns + ns_per_byte * point->bytes), 2);
    }
    return sqrt(squares / (points->len - terms));
}

static struct line line_through(const GArray *points, const struct point_sums *sums,
                                double ns_per_byte, unsigned terms)
{
    return (struct line){
        .points = points->len,
        .fixed_ns = MAX(sums->mean_ns - ns_per_byte * sums->mean_bytes, 0),
        .ns_per_byte = ns_per_byte,
        .spread_ns = spread_about(points, sums, ns_per_byte, terms),
        .mean_bytes = sums->mean_bytes,
    };
}

struct line line_fit(const GArray *points, double least_slope)
{
    struct point_sums sums = point_sums_of(points);
    double steepest = share_of(sums.mean_ns, sums.mean_bytes); /* with no fixed cost */
    double slope = share_of(sums.bytes_ns, sums.bytes_bytes);
    struct line line = line_through(points, &sums, MIN(MAX(slope, least_slope), steepest), 2);
    line.slope_error =
        share_of(MAX(spread_about(points, &sums, slope, 2), 0), sqrt(sums.bytes_bytes));
    line.bends_upward = slope > steepest;
    return line;
}

struct line line_with_slope(const GArray *points, double ns_per_byte)
{
    struct point_sums sums = point_sums_of(points);
    struct line best = line_fit(points, 0), line = line_through(points, &sums, ns_per_byte, 2);
    line.slope_error = hypot(best.slope_error, ns_per_byte - best.ns_per_byte);
    line.bends_upward = best.bends_upward;
    return line;
}

/* Close to Student's t at 95%, from two degrees of freedom on. */
double errors_by_chance(double freedom)
{
    return 2 + 4 / freedom;
}

bool line_climbs(const struct line *line)
{
    return line->points > 2 &&
           line->ns_per_byte > errors_by_chance(line->points - 2) * line->slope_error;
}

struct line line_assume(const GArray *points, double per_byte_share)
{
    struct point_sums sums = point_sums_of(points);
    double slope = per_byte_share * share_of(sums.mean_ns, sums.mean_bytes);
    return line_through(points, &sums, slope, 1);
}

double line_at(const struct line *line, double bytes)
{
    return line->fixed_ns + line->ns_per_byte * bytes;
}

double line_spread_at(const struct line *line, double bytes)
{
    if (line->spread_ns < 0)
        return -1;
    return hypot(line->spread_ns * sqrt(1 + 1.0 / line->points),
                 line->slope_error * (bytes - line->mean_bytes));
}

double line_rate(const struct line *line)
{
    return rate_of(1, line->ns_per_byte);
}
