#include "common/labels.h"

#include <string.h>

#include "common/trim.h"

#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz_" DIGITS

#define QUOTE(text) #text
#define NUMBER(macro) QUOTE(macro)

static char *trim(char *text)
{
    struct trimmed inner = trimmed(text);
    text += inner.text - text;
    text[inner.length] = '\0';
    return text;
}

/* An env file hands on the quotes that a shell would have removed. */
static char *unquote(char *text)
{
    for (;;) {
        text = trim(text);
        size_t length = strlen(text);
        if (length < 2 || !strchr("\"'", *text) || text[length - 1] != *text)
            return text;
        text[length - 1] = '\0';
        text++;
    }
}

/* Not tolower(), which follows the host's locale. */
static bool normalize_name(char *name)
{
    for (char *at = name; *at; at++) {
        if (*at >= 'A' && *at <= 'Z')
            *at += 'a' - 'A';
        else if (strchr("-./", *at))
            *at = '_';
    }
    return *name && !strchr(DIGITS, *name) && !name[strspn(name, NAME_CHARACTERS)];
}

static size_t formatted_length(const struct labels *labels, struct server_label added)
{
    size_t length = strlen(added.name) + strlen("=") + strlen(added.value);
    for (const struct server_label *label = labels->items; label < labels->items + labels->count;
         label++)
        length += strlen(label->name) + strlen("=,") + strlen(label->value);
    return length;
}

/* Each of these two returns why the label is left out, or NULL. */
static const char *insert(struct labels *labels, struct server_label label)
{
    struct server_label *place = labels->items, *end = place + labels->count;
    while (place < end && strcmp(place->name, label.name) < 0)
        place++;
    if (place < end && strcmp(place->name, label.name) == 0)
        return strcmp(place->value, label.value) == 0 ? NULL : "it already has another value";
    if (labels->count == LABELS_MAX)
        return "there may be " NUMBER(LABELS_MAX) " labels at most";
    if (formatted_length(labels, label) > LABELS_TEXT_MAX)
        return "the labels may be " NUMBER(LABELS_TEXT_MAX) " bytes long in all";
    memmove(place + 1, place, (end - place) * sizeof *place);
    *place = label;
    labels->count++;
    return NULL;
}

static const char *add(struct labels *labels, char *name, char *value)
{
    if (!value)
        return *name ? "write NAME=VALUE, with commas between labels" : NULL;
    if (!normalize_name(name))
        return "a name has letters, digits and underscores, and starts with no digit";
    value = unquote(value);
    return *value ? insert(labels, (struct server_label){name, value}) : NULL;
}

struct labels_problem labels_parse(char *text, struct labels *labels)
{
    struct labels_problem first = {0};
    labels->count = 0;
    for (char *rest = unquote(text); rest;) {
        char *value = strsep(&rest, ",");
        char *name = trim(strsep(&value, "="));
        const char *why = add(labels, name, value);
        if (why && !first.why)
            first = (struct labels_problem){name, why};
    }
    return first;
}

void labels_format(const struct labels *labels, char text[LABELS_TEXT_MAX + 1])
{
    *text = '\0';
    for (unsigned i = 0; i < labels->count; i++) {
        text = stpcpy(text, i ? "," : "");
        text = stpcpy(text, labels->items[i].name);
        text = stpcpy(text, "=");
        text = stpcpy(text, labels->items[i].value);
    }
}

const char *labels_take(struct labels *labels, const char *name)
{
    struct server_label *end = labels->items + labels->count;
    for (struct server_label *label = labels->items; label < end; label++) {
        if (strcmp(label->name, name) != 0)
            continue;
        const char *value = label->value;
        memmove(label, label + 1, (end - label - 1) * sizeof *label);
        labels->count--;
        return value;
    }
    return NULL;
}
