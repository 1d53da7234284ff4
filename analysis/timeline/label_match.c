#include "analysis/timeline/label_match.h"

#include "common/for_each.h"

#define MOST_OFFERED 20

static const char *value_of(const struct labels *labels, const char *name)
{
    for (unsigned i = 0; i < labels->count; i++)
        if (g_str_equal(labels->items[i].name, name))
            return labels->items[i].value;
    return NULL;
}

static bool has_all(const struct labels *labels, const struct labels *wanted,
                    int (*compare)(const char *, const char *))
{
    for (unsigned i = 0; i < wanted->count; i++) {
        const char *value = value_of(labels, wanted->items[i].name);
        if (!value || compare(value, wanted->items[i].value) != 0)
            return false;
    }
    return true;
}

bool labels_include(const struct labels *labels, const struct labels *wanted)
{
    return has_all(labels, wanted, strcmp);
}

bool labels_resemble(const struct labels *labels, const struct labels *wanted)
{
    return has_all(labels, wanted, g_ascii_strcasecmp);
}

static const char *only_spelling(struct server_label wanted, const struct timeline *timeline)
{
    const char *found = NULL;
    FOR_EACH (const struct named_server, server, timeline->servers) {
        const char *value = value_of(&server->labels, wanted.name);
        if (!value || g_ascii_strcasecmp(value, wanted.value) != 0)
            continue;
        if (found && !g_str_equal(found, value))
            return NULL;
        found = value;
    }
    return found;
}

struct labels labels_respell(const struct labels *wanted, const struct timeline *timeline)
{
    struct labels spelt = *wanted;
    for (unsigned i = 0; i < spelt.count; i++)
        spelt.items[i].value = only_spelling(spelt.items[i], timeline) ?: spelt.items[i].value;
    return spelt;
}

static void offer(GPtrArray *offered, GHashTable *seen, const struct labels *labels)
{
    char text[LABELS_TEXT_MAX + 1];
    labels_format(labels, text);
    if (*text && !g_hash_table_contains(seen, text)) {
        g_ptr_array_add(offered, g_strdup(text));
        g_hash_table_add(seen, offered->pdata[offered->len - 1]);
    }
}

/* Each server's values of the wanted names stay together, to show which of them go together. */
char *labels_offer(const struct labels *wanted, const struct timeline *timeline)
{
    g_autoptr(GPtrArray) offered = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    FOR_EACH (const struct named_server, server, timeline->servers) {
        struct labels named = {0};
        for (unsigned i = 0; i < server->labels.count; i++)
            if (value_of(wanted, server->labels.items[i].name))
                named.items[named.count++] = server->labels.items[i];
        offer(offered, seen, &named);
    }
    FOR_EACH (const struct named_server, server, timeline->servers)
        for (unsigned i = 0; i < server->labels.count; i++)
            if (!value_of(wanted, server->labels.items[i].name))
                offer(offered, seen, &(struct labels){1, {server->labels.items[i]}});

    GString *list = g_string_new(NULL);
    for (guint i = 0; i < MIN(offered->len, MOST_OFFERED); i++)
        g_string_append_printf(list, "%s%s", i ? "; " : "", (char *)offered->pdata[i]);
    if (offered->len > MOST_OFFERED)
        g_string_append_printf(list, "; and %u more", offered->len - MOST_OFFERED);
    return g_string_free(list, FALSE);
}
