#include "analysis/model/fit.h"

#include <math.h>

#include "analysis/figures/figures.h"

struct moments {
    double mean_bytes;
    double mean_ns;
    double bytes_bytes; /* sums of products about the means */
    double bytes_ns;
};

static struct moments moments_of(const GArray *points)
{
    struct moments moments = {0};
    for (guint i = 0; i < points->len; i++) {
        const struct point *point = &g_array_index(points, struct point, i);
        moments.mean_bytes += point->bytes / points->len;
        moments.mean_ns += point->ns / points->len;
    }
    for (guint i = 0; i < points->len; i++) {
        const struct point *point = &g_array_index(points, struct point, i);
        double bytes = point->bytes - moments.mean_bytes;
        moments.bytes_bytes += bytes * bytes;
        moments.bytes_ns += bytes * (point->ns - moments.mean_ns);
    }
    return moments;
}

/* The standard deviation about the line of that slope through the centre, with `terms` fitted. */
static double spread_about(const GArray *points, const struct moments *moments, double ns_per_byte,
                           unsigned terms)
{
    if (points->len <= terms)
        return -1;
    double fixed_ns = moments->mean_ns - ns_per_byte * moments->mean_bytes, squares = 0;
    for (guint i = 0; i < points->len; i++) {
        const struct point *point = &g_array_index(points, struct point, i);
        squares += pow(point->ns - (fixed_ns + ns_per_byte * point->bytes), 2);
    }
    return sqrt(squares / (points->len - terms));
}

static struct line line_through(const GArray *points, const struct moments *moments,
                                double ns_per_byte, unsigned terms)
{
    return (struct line){
        .points = points->len,
        .fixed_ns = MAX(moments->mean_ns - ns_per_byte * moments->mean_bytes, 0),
        .ns_per_byte = ns_per_byte,
        .spread_ns = spread_about(points, moments, ns_per_byte, terms),
        .mean_bytes = moments->mean_bytes,
    };
}

struct line line_fit(const GArray *points, double least_slope)
{
    struct moments moments = moments_of(points);
    double steepest = share_of(moments.mean_ns, moments.mean_bytes); /* with no fixed cost */
    double slope = share_of(moments.bytes_ns, moments.bytes_bytes);
    struct line line = line_through(points, &moments, MIN(MAX(slope, least_slope), steepest), 2);
    line.slope_error =
        share_of(MAX(spread_about(points, &moments, slope, 2), 0), sqrt(moments.bytes_bytes));
    line.bends_upward = slope > steepest;
    return line;
}

struct line line_with_slope(const GArray *points, double ns_per_byte)
{
    struct moments moments = moments_of(points);
    struct line best = line_fit(points, 0), line = line_through(points, &moments, ns_per_byte, 2);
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
    struct moments moments = moments_of(points);
    double slope = per_byte_share * share_of(moments.mean_ns, moments.mean_bytes);
    return line_through(points, &moments, slope, 1);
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
