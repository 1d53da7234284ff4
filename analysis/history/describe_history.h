/* The words of a history, for every view. Text from the trace is not escaped. */
#pragma once

#include "analysis/history/trends.h"

/* When the server's first and last runs began. */
struct short_text describe_period(const struct timeline *timeline,
                                  const struct server_history *history);

/* "restore", or "whole restore" for a transition. */
struct short_text describe_trend(const struct trend *trend);

/* "1.20 s to 2.41 s, +101%: mostly copy, 161 ms to 1.30 s", for g_free(). */
char *describe_shift(const struct shift *shift);

/* describe_shift()'s text after "Changed at 2030-01-31 14:05:00 CET, slower: ". */
char *describe_dated_shift(const struct timeline *timeline, const struct shift *shift);

/* "2 failed, the last at ...", for OPERATION_FAILED or OPERATION_UNFINISHED; "" if none did. */
struct short_text describe_mishaps(const struct timeline *timeline, const struct trend *trend,
                                   enum operation_status status);

/* Whether a brief view shows the trend. It shows a minor one only if the server has no other. */
bool trend_is_shown(const struct server_history *history, const struct trend *trend);
