#include "analysis/findings/images.h"

#include "analysis/figures/figures.h"

struct image {
    const struct operation *operation;
    double bytes;
    double bytes_before; /* of all earlier items */
};

/* A file on tmpfs is memory too, and is charged to the cgroup that wrote it. */
static double new_store_bytes(const struct event_store *store)
{
    bool adds_file = store_is_on_tmpfs(store) && !store->reused;
    return (double)store->memory_bytes + (adds_file ? store->written_bytes : 0);
}

/* The host memory that a checkpoint adds to what the process had. */
static double new_image_bytes(const struct operation *operation)
{
    const struct event_boost *boost = operation->boost;
    if (operation->action != ACTION_CHECKPOINT || !operation->host || operation->custom_storage)
        return 0;
    if (operation->store)
        return new_store_bytes(operation->store);
    if (boost && boost->reused)
        return 0;
    double bytes = MAX(operation->staging_bytes, operation->bytes);
    return bytes - (boost ? boost->zero_bytes : 0);
}

static const struct operation *operation_of(const void *image)
{
    return ((const struct image *)image)->operation;
}

static int by_host(const void *a, const void *b)
{
    return strcmp(operation_of(a)->target->boot_id, operation_of(b)->target->boot_id);
}

/* A trace names no cgroup, so one pid namespace under one limit is taken for one. */
static int by_cgroup(const void *a, const void *b)
{
    const struct operation *one = operation_of(a), *other = operation_of(b);
    return by_host(a, b)
               ?: ORDER(one->target->pid_ns, other->target->pid_ns)
               ?: ORDER(one->host->memory_limit, other->host->memory_limit);
}

/* Bisects for the first image that began after `ns` on the host, or in the cgroup, of `like`. */
static guint first_after(const GArray *all, GCompareFunc by_place, const struct image *like,
                         int64_t ns)
{
    guint low = 0, high = all->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        const struct image *image = &g_array_index(all, struct image, middle);
        if ((by_place(image, like) ?: ORDER(image->operation->start_ns, ns)) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct images begun_during(const GArray *all, GCompareFunc by_place,
                                  const struct image *image)
{
    guint first = first_after(all, by_place, image, image->operation->start_ns - 1);
    guint end = first_after(all, by_place, image, operation_end_ns(image->operation));
    const struct image *last = &g_array_index(all, struct image, end - 1);
    double before = g_array_index(all, struct image, first).bytes_before;
    return (struct images){last->bytes_before - before + last->bytes, end - first};
}

/* The sort is stable, so each place's images stay in order of start. */
static void add_up(GArray *all, GCompareFunc by_place, GHashTable *found)
{
    g_array_sort(all, by_place);
    struct image *images = (struct image *)all->data;
    for (guint i = 0; i < all->len; i++)
        images[i].bytes_before = i && by_place(&images[i - 1], &images[i]) == 0
                                     ? images[i - 1].bytes_before + images[i - 1].bytes
                                     : 0;
    for (guint i = 0; i < all->len; i++) {
        struct new_images *sums = g_hash_table_lookup(found, images[i].operation);
        *(by_place == by_host ? &sums->on_host : &sums->in_cgroup) =
            begun_during(all, by_place, &images[i]);
    }
}

GHashTable *new_images_find(const struct timeline *timeline)
{
    GHashTable *found = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct image));
    for (guint i = 0; i < timeline->operations->len; i++) {
        struct operation *operation = timeline->operations->pdata[i];
        struct image image = {operation, new_image_bytes(operation), 0};
        if (image.bytes <= 0)
            continue;
        g_array_append_val(all, image);
        g_hash_table_insert(found, operation, g_new0(struct new_images, 1));
    }
    add_up(all, by_host, found);
    add_up(all, by_cgroup, found);
    return found;
}
