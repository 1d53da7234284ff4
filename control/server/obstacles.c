#include "control/server/obstacles.h"

#include "common/for_each.h"

#define SHOWN_OF_EACH_ID 8

static void obstacle_free(void *data)
{
    struct obstacle *obstacle = data;
    g_clear_error(&obstacle->error);
    g_free(obstacle);
}

GPtrArray *obstacles_new(void)
{
    return g_ptr_array_new_with_free_func(obstacle_free);
}

void obstacles_take(GPtrArray *obstacles, const char *id, GError **error)
{
    for (guint i = 0; *error && i < obstacles->len; i++)
        if (g_str_equal(((struct obstacle *)obstacles->pdata[i])->error->message,
                        (*error)->message))
            g_clear_error(error);
    if (*error) {
        struct obstacle obstacle = {id, g_steal_pointer(error)};
        g_ptr_array_add(obstacles, g_memdup2(&obstacle, sizeof obstacle));
    }
}

void obstacles_add(GPtrArray *obstacles, const char *id, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    GError *error = g_error_new_valist(CKSCOPE_ERROR, STATUS_FAILED, format, arguments);
    va_end(arguments);
    obstacles_take(obstacles, id, &error);
}

void obstacles_move(GPtrArray *obstacles, GPtrArray *from)
{
    FOR_EACH (struct obstacle, obstacle, from)
        obstacles_take(obstacles, obstacle->id, &obstacle->error);
    g_ptr_array_set_size(from, 0);
}

char **obstacles_describe(const GPtrArray *obstacles)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    g_autoptr(GHashTable) counts = g_hash_table_new(g_str_hash, g_str_equal);
    unsigned hidden = 0;
    for (guint i = 0; i < obstacles->len; i++) {
        const struct obstacle *obstacle = obstacles->pdata[i];
        unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, obstacle->id)) + 1;
        g_hash_table_insert(counts, (void *)obstacle->id, GUINT_TO_POINTER(count));
        if (count <= SHOWN_OF_EACH_ID)
            g_strv_builder_add(lines, obstacle->error->message);
        else
            hidden++;
    }
    g_autofree char *rest =
        g_strdup_printf("there are %u more obstacles like these; --check --json lists all", hidden);
    if (hidden)
        g_strv_builder_add(lines, rest);
    return g_strv_builder_end(lines);
}
