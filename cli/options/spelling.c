#include "cli/options/spelling.h"

#include <glib.h>
#include <string.h>

#define MOST_EDITS 2

/* Letters added, dropped, changed or swapped. Gives up, with `limit` + 1, beyond `limit`. */
static size_t edits(const char *a, const char *b, size_t limit)
{
    for (; *a && g_ascii_tolower(*a) == *b; a++)
        b++;
    if (!*a || !*b)
        return MIN(strlen(a) + strlen(b), limit + 1);
    if (limit == 0)
        return 1;

    size_t changed = edits(a + 1, b + 1, limit - 1);
    size_t added = edits(a + 1, b, limit - 1);
    size_t dropped = edits(a, b + 1, limit - 1);
    size_t swapped = a[0] == b[1] && a[1] == b[0] ? edits(a + 2, b + 2, limit - 1) : limit;
    return 1 + MIN(MIN(changed, swapped), MIN(added, dropped));
}

void spelling_consider(struct spelling *spelling, const char *word)
{
    size_t distance = edits(spelling->typed, word, MOST_EDITS);
    if (strlen(spelling->typed) >= 3 && g_str_has_prefix(word, spelling->typed))
        distance = 1;
    if (distance <= MOST_EDITS && (!spelling->nearest || distance < spelling->distance)) {
        spelling->nearest = word;
        spelling->distance = distance;
    }
}
