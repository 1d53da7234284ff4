/*
 * The labels that name a server, as in "model=llama,pod=a". The preload reads them from what a
 * person typed, and the analysis from a trace, by the same rules.
 */
#pragma once

#include <stdbool.h>

#define LABELS_MAX 16
#define LABELS_TEXT_MAX 400 /* bytes in all, as labels_format() writes them */

struct server_label {
    const char *name;  /* [a-z_][a-z0-9_]* */
    const char *value; /* any bytes but a comma; never empty */
};

struct labels {
    unsigned count;
    struct server_label items[LABELS_MAX]; /* by name */
};

/* Why a label was left out. `why` is NULL if none was. */
struct labels_problem {
    const char *label;
    const char *why;
};

/*
 * Cuts up `text`, into which the result points. Spaces, quotes round a value, the order and the
 * letter case of names do not matter, and '-', '.' and '/' in a name become '_'. A label that
 * cannot be used is left out, and the first such is returned.
 */
struct labels_problem labels_parse(char *text, struct labels *labels);

void labels_format(const struct labels *labels, char text[LABELS_TEXT_MAX + 1]);

/* Removes a label and returns its value, or NULL. */
const char *labels_take(struct labels *labels, const char *name);
