/* The same few stacks come with every operation, so the timeline keeps each once. */
#include "analysis/assemble/steps.h"

/* Every beginning of a stack is kept too, so memory grows with the square of this. */
#define MOST_FRAMES 128

/* A stack and its next frame. The frame's texts are the timeline's, so they compare by address. */
struct extension {
    const GArray *stack;
    struct frame frame;
};

static guint extension_hash(const void *key)
{
    const struct extension *extension = key;
    return g_direct_hash(extension->stack) * 31 + g_direct_hash(extension->frame.module) +
           g_int64_hash(&extension->frame.offset);
}

static gboolean extension_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct extension)) == 0;
}

GArray *stacks_extend(struct timeline *timeline, GArray *stack,
                      const struct event_stack_frame *frame)
{
    /* A stack ends where a frame is missing, and a second one is not added to the first. */
    guint depth = stack ? stack->len : 0;
    if (frame->index != depth || depth == MOST_FRAMES)
        return stack;
    if (!timeline->stacks)
        timeline->stacks = g_hash_table_new_full(extension_hash, extension_equal, g_free,
                                                 (GDestroyNotify)g_array_unref);

    struct extension key = {stack, {frame->module, frame->build_id, frame->offset, NULL}};
    GArray *longer = g_hash_table_lookup(timeline->stacks, &key);
    if (longer)
        return longer;
    longer = g_array_sized_new(FALSE, FALSE, sizeof(struct frame), depth + 1);
    if (stack)
        g_array_append_vals(longer, stack->data, depth);
    g_array_append_val(longer, key.frame);
    g_hash_table_insert(timeline->stacks, g_memdup2(&key, sizeof key), longer);
    return longer;
}
