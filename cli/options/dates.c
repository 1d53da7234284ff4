/*
 * The time of day and its zone are taken out first, and strptime reads the day that is left. GLib's
 * parsers read ISO 8601 alone or guess at 01/02/2030, and libcurl's takes local time for UTC.
 */
#include "cli/options/dates.h"

#include <string.h>
#include <time.h>

#include "cli/options/values.h"
#include "common/units.h"

#define LAST_YEAR 2115

/* All abbreviations of the tz database end in T, but for these few. */
#define ZONE "Z|UTC|MSK|WIB|WITA|[A-Z]{1,4}T"

#define CLOCK                                                                                      \
    "(?:(?<=\\d)T|\\b(?:at )?)(?<hour>\\d\\d?)"                                                    \
    "(?::(?<minute>\\d\\d)(?::(?<second>\\d\\d(?:[.,]\\d+)?))?|(?= ?[ap]\\.?m\\b))"                \
    "(?: ?(?<half>[ap])\\.?m\\b\\.?)?"                                                             \
    "(?: ?(?:(?:UTC|GMT)?(?<offset>[+-]\\d\\d?(?::?\\d\\d)?)\\b|(?<zone>" ZONE ")\\b))?"

#define ADVICE "give a time such as 2h, '3 days ago', yesterday or '2030-01-31 14:05'"

struct clock {
    bool is_given;
    int hour, minute;
    double seconds;
    char offset[8]; /* "+01:00", or "" */
    char zone[8];   /* "CET", or "" */
};

static char *replace(const char *pattern, const char *text, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    return g_strstrip(g_regex_replace(regex, text, -1, 0, replacement, 0, NULL));
}

static void fetch(const GMatchInfo *match, const char *name, char *text, size_t size)
{
    g_autofree char *found = g_match_info_fetch_named(match, name);
    g_strlcpy(text, found ? found : "", size);
}

static double fetch_number(const GMatchInfo *match, const char *name)
{
    char digits[32];
    fetch(match, name, digits, sizeof digits);
    return g_ascii_strtod(g_strdelimit(digits, ",", '.'), NULL);
}

/* Returns the text without its time of day. */
static char *take_clock(const char *text, struct clock *clock)
{
    g_autoptr(GRegex) regex = g_regex_new(CLOCK, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    *clock = (struct clock){.is_given = g_regex_match(regex, text, 0, &match)};
    if (!clock->is_given)
        return g_strdup(text);

    char half[2];
    fetch(match, "half", half, sizeof half);
    fetch(match, "offset", clock->offset, sizeof clock->offset);
    fetch(match, "zone", clock->zone, sizeof clock->zone);
    clock->hour = (int)fetch_number(match, "hour");
    clock->minute = (int)fetch_number(match, "minute");
    clock->seconds = fetch_number(match, "second");
    if (*half && clock->hour <= 12)
        clock->hour = clock->hour % 12 + (g_ascii_tolower(*half) == 'p' ? 12 : 0);

    int start, end;
    g_match_info_fetch_pos(match, 0, &start, &end);
    return g_strdup_printf("%.*s %s", start, text, text + end);
}

/* The fields of `date` that the format does not have stay as they were. */
static bool matches(const char *text, const char *format, struct tm *date)
{
    struct tm parsed = *date;
    const char *rest = strptime(text, format, &parsed);
    if (!rest || *rest || parsed.tm_year < 70 || parsed.tm_year > LAST_YEAR - 1900)
        return false;
    *date = parsed;
    return true;
}

/* `date` starts as today. `*period` is how far to go back if that day is still to come. */
static bool parse_day(const char *text, struct tm *date, struct tm *period)
{
    static const char *const with_year[] = {
        "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d",   "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y",
        "%d-%m-%Y", "%m-%d-%Y", "%d %b %Y", "%b %d %Y", "%d-%b-%Y", "%d-%b-%y",
    };
    struct tm today = *date;
    if (!*text) {
        period->tm_mday = 1;
    } else if (!g_ascii_strcasecmp(text, "yesterday") || !g_ascii_strcasecmp(text, "today")) {
        date->tm_mday -= g_ascii_tolower(*text) == 'y';
        timegm(date);
    } else if (matches(text, "%a", date)) {
        date->tm_mday -= (today.tm_wday - date->tm_wday + 7) % 7;
        period->tm_mday = 7;
        timegm(date);
    } else {
        const char *after_weekday = strptime(text, "%a ", &today) ?: text;
        for (size_t i = 0; i < G_N_ELEMENTS(with_year); i++)
            if (matches(after_weekday, with_year[i], date))
                return true;
        period->tm_year = 1;
        return matches(after_weekday, "%d %b", date) || matches(after_weekday, "%b %d", date);
    }
    return true;
}

static bool is_ambiguous(const char *day)
{
    struct tm one = {0}, other = {0};
    g_autofree char *slashed = g_strdelimit(g_strdup(day), "-", '/');
    return matches(slashed, "%d/%m/%Y", &one) && matches(slashed, "%m/%d/%Y", &other) &&
           one.tm_mon != other.tm_mon;
}

static bool is_utc(const struct clock *clock)
{
    return g_regex_match_simple("^(Z|UTC|GMT)$", clock->zone, G_REGEX_CASELESS, 0);
}

static GTimeZone *zone_of(const struct clock *clock)
{
    if (*clock->offset) {
        g_autofree char *padded = replace("^([+-])(\\d(:?\\d\\d)?)$", clock->offset, "\\g<1>0\\2");
        return g_time_zone_new_identifier(padded);
    }
    return is_utc(clock) ? g_time_zone_new_utc() : g_time_zone_new_local();
}

/*
 * Finds when the zone's clocks show `wall`. In the hour that autumn repeats they do so twice: then
 * the abbreviation decides, or else the later time that has passed is taken. Abbreviations are not
 * unique, so only those of the local zone are known. False if the abbreviation does not fit.
 */
static bool find_in_zone(GDateTime *wall, GTimeZone *zone, const struct clock *clock,
                         int64_t now_ns, int64_t *unix_ns)
{
    bool is_found = false;
    for (GTimeType type = G_TIME_TYPE_STANDARD; type <= G_TIME_TYPE_DAYLIGHT; type++) {
        gint64 seconds = g_date_time_to_unix(wall);
        int interval = g_time_zone_adjust_time(zone, type, &seconds);
        if (*clock->zone && !is_utc(clock) &&
            g_ascii_strcasecmp(clock->zone, g_time_zone_get_abbreviation(zone, interval)) != 0)
            continue;
        int64_t ns = (seconds - g_time_zone_get_offset(zone, interval)) * NS_PER_S +
                     g_date_time_get_microsecond(wall) * NS_PER_US;
        if (!is_found || (ns <= now_ns && (ns > *unix_ns || *unix_ns > now_ns)))
            *unix_ns = ns;
        is_found = true;
    }
    return is_found;
}

/* Goes back by `period` if the time is still to come. Returns what is wrong, or NULL. */
static const char *combine(struct tm date, struct tm period, const struct clock *clock,
                           GTimeZone *zone, int64_t *unix_ns)
{
    g_autoptr(GDateTime) wall =
        g_date_time_new_utc(date.tm_year + 1900, date.tm_mon + 1, date.tm_mday, clock->hour,
                            clock->minute, clock->seconds);
    if (!wall)
        return "there is no such day or time";
    g_autoptr(GDateTime) earlier =
        g_date_time_add_full(wall, -period.tm_year, 0, -period.tm_mday, 0, 0, 0);
    int64_t now_ns = g_get_real_time() * NS_PER_US;
    if ((find_in_zone(wall, zone, clock, now_ns, unix_ns) && *unix_ns <= now_ns) ||
        find_in_zone(earlier, zone, clock, now_ns, unix_ns))
        return NULL;
    return "that is not the local zone on that day; give UTC, or an offset such as +01:00";
}

/* Returns what is wrong with the text, or NULL. */
static const char *parse_day_and_time(const char *text, int64_t *unix_ns)
{
    struct clock clock;
    g_autofree char *rest = take_clock(text, &clock);
    g_autofree char *day =
        replace("(?:[\\s,]|(?<=\\d)(?:st|nd|rd|th)\\b|(?<=[a-z])\\.)+", rest, " ");
    if (is_ambiguous(day))
        return "the day and the month could be either way round; write YEAR-MONTH-DAY";

    g_autoptr(GTimeZone) zone = zone_of(&clock);
    if (!zone)
        return "there is no such offset from UTC";
    g_autoptr(GDateTime) now = g_date_time_new_now(zone);
    struct tm period = {0}, date = {.tm_wday = g_date_time_get_day_of_week(now) % 7};
    g_date_time_get_ymd(now, &date.tm_year, &date.tm_mon, &date.tm_mday);
    date.tm_year -= 1900;
    date.tm_mon--;
    if ((!*day && !clock.is_given) || !parse_day(day, &date, &period))
        return ADVICE;
    return combine(date, period, &clock, zone, unix_ns);
}

/* Since 1970: seconds as `date +%s` and `date +%s.%N` give them, or Grafana's milliseconds. */
static bool parse_unix_time(const char *text, int64_t *unix_ns)
{
    if (g_regex_match_simple("^[1-3]\\d{12}$", text, G_REGEX_RAW, 0)) {
        *unix_ns = g_ascii_strtoll(text, NULL, 10) * NS_PER_MS;
        return true;
    }
    if (!g_regex_match_simple("^(@\\d{1,9}|@?[1-3]\\d{9})(\\.\\d*)?$", text, G_REGEX_RAW, 0))
        return false;
    char *fraction;
    *unix_ns = g_ascii_strtoll(text + (*text == '@'), &fraction, 10) * NS_PER_S;
    *unix_ns += (int64_t)(g_ascii_strtod(fraction, NULL) * NS_PER_S);
    return true;
}

static bool parse_age(const char *text, int64_t *unix_ns)
{
    g_autofree char *bare = replace("^-|\\s*ago$", text, "");
    g_autofree char *counted = replace("^(an?|last|one) ", bare, "1 ");
    int64_t age_ns = 0;
    bool has_unit = *counted && g_ascii_isalpha(counted[strlen(counted) - 1]);
    if (g_ascii_strcasecmp(text, "now") != 0 && !(has_unit && parse_duration(counted, &age_ns)))
        return false;
    *unix_ns = g_get_real_time() * NS_PER_US - age_ns;
    return true;
}

bool parse_date(const char *what, const char *text, int64_t *unix_ns, GError **error)
{
    g_autofree char *words = replace("\\s+", text, " ");
    const char *fault = NULL;
    if (!parse_unix_time(words, unix_ns) && !parse_age(words, unix_ns))
        fault = parse_day_and_time(words, unix_ns);
    if (fault)
        return fail_usage(error, "%s cannot be '%s'; %s", what, text, fault);
    *unix_ns = MAX(*unix_ns, 1);
    return true;
}

bool continues_date(const char *word)
{
    return g_regex_match_simple("^(ago|[ap]m|UTC|\\d\\d?:\\d\\d(:[\\d.]+)?([ap]m|Z|[+-][\\d:]+)?)$",
                                word, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}
