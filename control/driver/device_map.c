#include "control/driver/device_map.h"

#include <string.h>

#define UUID_PREFIX "GPU-"

static bool parse_uuid(const char *text, uint8_t bytes[16])
{
    if (g_ascii_strncasecmp(text, UUID_PREFIX, strlen(UUID_PREFIX)) == 0)
        text += strlen(UUID_PREFIX);
    for (int i = 0; i < 16; i++, text += 2) {
        text += *text == '-';
        if (!g_ascii_isxdigit(text[0]) || !g_ascii_isxdigit(text[1]))
            return false;
        bytes[i] = g_ascii_xdigit_value(text[0]) << 4 | g_ascii_xdigit_value(text[1]);
    }
    return !*text;
}

static const struct gpu *find(const struct gpus *gpus, const char *word)
{
    guint64 number;
    if (g_ascii_string_to_unsigned(word, 10, 0, GPUS_MAX, &number, NULL) && number < gpus->count)
        return &gpus->list[number];
    uint8_t wanted[16], other[16];
    for (unsigned i = 0; i < gpus->count && parse_uuid(word, wanted); i++)
        if (parse_uuid(gpus->list[i].uuid, other) && memcmp(wanted, other, sizeof other) == 0)
            return &gpus->list[i];
    return NULL;
}

static void add(struct device_map *map, const struct gpu *old, const struct gpu *new)
{
    g_strlcpy(map->pairs[map->count].old, old->uuid, GPU_UUID_SIZE);
    g_strlcpy(map->pairs[map->count++].new, new->uuid, GPU_UUID_SIZE);
}

static bool moves(const struct device_map *map, const struct gpu *old)
{
    return device_map_apply(map, old->uuid) != old->uuid;
}

static bool is_taken(const struct device_map *map, const struct gpu *new)
{
    for (unsigned i = 0; i < map->count; i++)
        if (g_str_equal(map->pairs[i].new, new->uuid))
            return true;
    return false;
}

static bool parse_pair(const char *text, const struct gpus *then, const struct gpus *now,
                       struct device_map *map, GError **error)
{
    g_auto(GStrv) words = g_strsplit(text, "=", -1);
    if (g_strv_length(words) != 2)
        return fail_usage(error, "--device-map cannot have '%s'; write OLD=NEW, as in 0=1", text);
    const struct gpu *old = find(then, g_strstrip(words[0]));
    const struct gpu *new = find(now, g_strstrip(words[1]));
    if (!old || !new)
        return fail_usage(error,
                          "--device-map names '%s', which is no GPU of %s; give a number or a UUID "
                          "from nvidia-smi -L",
                          words[old != NULL], old ? "this host" : "the server's host");
    if (moves(map, old) || is_taken(map, new))
        return fail_usage(error, "--device-map names '%s' twice on one side",
                          words[!moves(map, old)]);
    add(map, old, new);
    return true;
}

/* The driver wants a place for every GPU, used or not. Each that is left takes the first free. */
static void complete(struct device_map *map, const struct gpus *then, const struct gpus *now)
{
    for (const struct gpu *old = then->list; old < then->list + then->count; old++) {
        const struct gpu *same = gpus_find(now, old->uuid);
        if (same && !moves(map, old) && !is_taken(map, same))
            add(map, old, same);
    }
    for (const struct gpu *old = then->list; old < then->list + then->count; old++)
        for (const struct gpu *newer = now->list; newer < now->list + now->count; newer++)
            if (!moves(map, old) && !is_taken(map, newer))
                add(map, old, newer);
}

bool device_map_parse(const char *text, const struct gpus *then, const struct gpus *now,
                      struct device_map *map, GError **error)
{
    map->count = 0;
    g_auto(GStrv) pairs = g_strsplit(*text ? text : " ", ",", -1);
    for (char **pair = pairs; *pair; pair++)
        if (!parse_pair(*pair, then, now, map, error))
            return false;
    complete(map, then, now);
    return true;
}

void device_map_in_order(const struct gpus *then, const struct gpus *now, struct device_map *map)
{
    map->count = 0;
    complete(map, then, now);
}

const char *device_map_apply(const struct device_map *map, const char *uuid)
{
    for (unsigned i = 0; i < map->count; i++)
        if (g_str_equal(map->pairs[i].old, uuid))
            return map->pairs[i].new;
    return uuid;
}

unsigned device_map_encode(const struct device_map *map, struct cuda_gpu_pair pairs[GPUS_MAX])
{
    for (unsigned i = 0; i < map->count; i++) {
        parse_uuid(map->pairs[i].old, pairs[i].old_uuid);
        parse_uuid(map->pairs[i].new, pairs[i].new_uuid);
    }
    return map->count;
}
