#include "analysis/figures/groups.h"

static GPtrArray *find_group(const GPtrArray *groups, const void *item, GEqualFunc alike)
{
    for (guint i = 0; i < groups->len; i++) {
        GPtrArray *group = groups->pdata[i];
        if (alike(group->pdata[0], item))
            return group;
    }
    return NULL;
}

GPtrArray *groups_of(const GPtrArray *items, GHashFunc hash, GEqualFunc alike)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_hash =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    for (guint i = 0; i < items->len; i++) {
        void *item = items->pdata[i], *key = GUINT_TO_POINTER(hash(item));
        GPtrArray *candidates = g_hash_table_lookup(by_hash, key);
        if (!candidates)
            g_hash_table_insert(by_hash, key, candidates = g_ptr_array_new());
        GPtrArray *group = find_group(candidates, item, alike);
        if (!group) {
            g_ptr_array_add(groups, group = g_ptr_array_new());
            g_ptr_array_add(candidates, group);
        }
        g_ptr_array_add(group, item);
    }
    return groups;
}
