#include "cli/options/values.h"

#include <math.h>

#include "common/units.h"

#define DAY_S INT64_C(86400)
#define LONGEST_DURATION_S (100 * 365.0 * DAY_S)

bool parse_pid(const char *what, const char *text, pid_t *pid, GError **error)
{
    guint64 number = 0;
    g_autofree char *digits = g_strstrip(g_strdup(text));
    if (!g_ascii_string_to_unsigned(digits, 10, 1, G_MAXINT32, &number, NULL))
        return fail_usage(error, "%s takes one process id, not '%s'", what, text);
    *pid = (pid_t)number;
    return true;
}

bool parse_choice(const char *option, const char *choices, const char *word, int *index,
                  GError **error)
{
    g_auto(GStrv) names = g_strsplit(choices, "|", -1);
    for (int i = 0; names[i]; i++) {
        if (g_ascii_strcasecmp(names[i], word) == 0) {
            *index = i;
            return true;
        }
    }
    g_autofree char *list = g_strjoinv(", ", names);
    return fail_usage(error, "%s cannot be '%s'; choose one of %s", option, word, list);
}

/* 0 for a word that is no unit. */
static double seconds_in(const char *unit)
{
    static const struct {
        const char *pattern;
        double seconds;
    } units[] = {
        {"^(us|usecs?|microseconds?)$", 1e-6}, {"^(ms|msecs?|milliseconds?)$", 1e-3},
        {"^(s|secs?|seconds?)$", 1},           {"^(m|mins?|minutes?)$", 60},
        {"^(h|hrs?|hours?)$", 3600},           {"^(d|days?)$", DAY_S},
        {"^(w|wks?|weeks?)$", 7 * DAY_S},      {"^(mo|months?)$", 30 * DAY_S},
        {"^(y|yrs?|years?)$", 365 * DAY_S},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (g_regex_match_simple(units[i].pattern, unit, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return units[i].seconds;
    return 0;
}

bool is_time_unit(const char *word)
{
    return seconds_in(word) > 0;
}

bool parse_duration(const char *text, int64_t *ns)
{
    g_autoptr(GRegex) term =
        g_regex_new("\\G\\s*\\+?(\\d+\\.?\\d*|\\.\\d+)\\s*([a-z]*)(?:,? and |,(?= )|)\\s*",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    double seconds = 0;
    int start = 0, end = 0;
    for (bool more = g_regex_match(term, text, 0, &match); more;
         more = g_match_info_next(match, NULL)) {
        g_autofree char *number = g_match_info_fetch(match, 1);
        g_autofree char *unit = g_match_info_fetch(match, 2);
        g_match_info_fetch_pos(match, 0, &start, &end);
        bool is_bare = !*unit && start == 0 && !text[end];
        if (!is_bare && !is_time_unit(unit))
            return false;
        seconds += g_ascii_strtod(number, NULL) * (is_bare ? 1 : seconds_in(unit));
    }
    if (!end || text[end] || seconds > LONGEST_DURATION_S)
        return false;
    *ns = llround(seconds * NS_PER_S);
    return true;
}

bool parse_timeout(const char *what, const char *text, int64_t *ns, GError **error)
{
    return (parse_duration(text, ns) && *ns >= NS_PER_MS && *ns <= DAY_S * NS_PER_S) ||
           fail_usage(error, "%s cannot be '%s'; give a time from 1ms to 24h, such as 30s", what,
                      text);
}
