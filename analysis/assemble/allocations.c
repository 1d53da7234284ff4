/* An RM free has no size, so each allocation's is remembered by its client and handle. */
#include "analysis/assemble/steps.h"

GHashTable *allocations_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void allocations_track(GHashTable *allocations, const struct side *side,
                       struct event_ioctl_end *end)
{
    /* The heap's one ioctl does both, and gives a size only when it allocates. */
    bool is_heap = end->call == CALL_RM_VID_HEAP_CONTROL;
    bool frees = end->call == CALL_RM_FREE || (is_heap && !end->bytes);
    bool allocates = end->call == CALL_RM_ALLOC || end->call == CALL_RM_ALLOC_MEMORY || is_heap;
    if (!(frees || allocates) || !end->decoded || end->error || end->status)
        return;

    g_autofree char *owner = process_key(side, side->pid);
    g_autofree char *key = g_strdup_printf("%s %x %x", owner, end->client, end->handle);
    if (frees)
        end->bytes = GPOINTER_TO_SIZE(g_hash_table_lookup(allocations, key));
    if (frees || !end->bytes)
        g_hash_table_remove(allocations, key);
    else
        g_hash_table_insert(allocations, g_steal_pointer(&key), GSIZE_TO_POINTER(end->bytes));
}
