#include "analysis/compare/counterparts.h"

#define EQUAL (-1)

struct counterparts {
    GHashTable *before, *after; /* each trace's texts of labels */
    unsigned most_labels;       /* of any server */
    int shared;                 /* how many labels are asked to be the same, or EQUAL */
};

static GHashTable *labels_in(const struct timeline *timeline, unsigned *most_labels)
{
    GHashTable *texts = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < timeline->servers->len; i++) {
        const struct named_server *server = timeline->servers->pdata[i];
        g_hash_table_add(texts, (void *)(server->labels.count ? server->name : ""));
        *most_labels = MAX(*most_labels, server->labels.count);
    }
    return texts;
}

struct counterparts *counterparts_new(const struct timeline *before, const struct timeline *after)
{
    struct counterparts *counterparts = g_new0(struct counterparts, 1);
    counterparts->before = labels_in(before, &counterparts->most_labels);
    counterparts->after = labels_in(after, &counterparts->most_labels);
    counterparts->shared = EQUAL;
    return counterparts;
}

void counterparts_free(struct counterparts *counterparts)
{
    g_hash_table_unref(counterparts->before);
    g_hash_table_unref(counterparts->after);
    g_free(counterparts);
}

bool counterparts_loosen(struct counterparts *counterparts)
{
    int shared = counterparts->shared;
    if (shared == 0 || !counterparts->most_labels)
        return false;
    counterparts->shared = shared == EQUAL ? (int)counterparts->most_labels - 1 : shared - 1;
    return true;
}

/* Both sets of labels are sorted by name. */
static int count_shared(const struct labels *a, const struct labels *b)
{
    int shared = 0;
    for (unsigned i = 0, j = 0; i < a->count && j < b->count;) {
        int order = strcmp(a->items[i].name, b->items[j].name);
        shared += order == 0 && g_str_equal(a->items[i].value, b->items[j].value);
        i += order <= 0;
        j += order >= 0;
    }
    return shared;
}

bool counterparts_match(const struct counterparts *counterparts, const struct process *before,
                        const struct process *after)
{
    if (counterparts->shared == EQUAL)
        return g_str_equal(before->labels, after->labels);

    bool both_named = *before->labels && *after->labels;
    int shared = both_named ? count_shared(&before->server->labels, &after->server->labels) : 0;
    if (shared != counterparts->shared ||
        g_hash_table_contains(counterparts->after, before->labels) ||
        g_hash_table_contains(counterparts->before, after->labels))
        return false;
    return shared || !both_named ||
           (g_hash_table_size(counterparts->before) == 1 &&
            g_hash_table_size(counterparts->after) == 1);
}
