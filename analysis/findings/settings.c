#include "analysis/findings/settings.h"

static void learn(struct settings *settings, const struct operation *operation)
{
    const struct event_boost *boost = operation->boost;
    const struct event_store *store = operation->store;
    settings->boost |= boost || store;
    settings->keep |= boost && (boost->reused || boost->kept_bytes);
    settings->sparse |= boost && boost->sparse;
    settings->reuse |= store && store->reused;
    settings->custom_storage |= operation->custom_storage != CUSTOM_STORAGE_NONE;
    settings->under_criu |= operation->under_criu;
    settings->stored_checkpoints +=
        store && store->state == STORE_STORED && operation->action == ACTION_CHECKPOINT;
}

GHashTable *settings_find(const struct timeline *timeline)
{
    GHashTable *all = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < timeline->operations->len; i++) {
        const struct operation *operation = timeline->operations->pdata[i];
        if (!g_hash_table_contains(all, operation->target))
            g_hash_table_insert(all, (void *)operation->target, g_new0(struct settings, 1));
        learn(g_hash_table_lookup(all, operation->target), operation);
    }
    return all;
}
