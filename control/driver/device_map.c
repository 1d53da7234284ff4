#include "control/driver/device_map.h"

#include <string.h>

#include "control/driver/driver_types.h"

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
        return gpus_find(gpus, gpus->list[number].uuid);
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
        return fail_usage(
            error,
            "--device-map names '%s', which is no GPU that the server %s; give a number or a UUID "
            "from nvidia-smi -L",
            words[old != NULL], old ? "can reach here" : "had");
    if (moves(map, old) || is_taken(map, new))
        return fail_usage(error, "--device-map names '%s' twice on one side",
                          words[!moves(map, old)]);
    if (!g_str_equal(old->name, new->name))
        return fail(error,
                    "--device-map puts a %s in the place of a %s; name a GPU of the same kind",
                    new->name, old->name);
    add(map, old, new);
    return true;
}

bool device_map_parse(const char *text, const struct gpus *then, const struct gpus *now,
                      struct device_map *map, GError **error)
{
    map->count = 0;
    g_auto(GStrv) pairs = g_strsplit(*text ? text : " ", ",", -1);
    for (char **pair = pairs; *pair; pair++)
        if (!parse_pair(*pair, then, now, map, error))
            return false;
    return true;
}

/* The first free GPU of that kind, or NULL. One that MIG has split is the last choice. */
static const struct gpu *find_place(const struct device_map *map, const struct gpu *old,
                                    const struct gpus *now)
{
    const struct gpu *place = NULL;
    FOR_EACH_GPU (new, now)
        if (!is_taken(map, new) && g_str_equal(new->name, old->name) &&
            (!place || (place->is_split && !new->is_split)))
            place = new;
    return place;
}

static unsigned count_like(const struct gpus *gpus, const struct gpu *like)
{
    unsigned count = 0;
    FOR_EACH_GPU (gpu, gpus)
        count += g_str_equal(gpu->name, like->name);
    return count;
}

bool device_map_complete(struct device_map *map, const struct gpus *then, const struct gpus *now,
                         GError **error)
{
    FOR_EACH_GPU (old, then) {
        const struct gpu *same = gpus_find(now, old->uuid);
        if (same && !moves(map, old) && !is_taken(map, same))
            add(map, old, same);
    }
    FOR_EACH_GPU (old, then) {
        if (moves(map, old))
            continue;
        const struct gpu *place = find_place(map, old, now);
        if (!place)
            return fail(error,
                        "the server could reach %u x %s and this host has %u, but the driver needs "
                        "a GPU for each, used or not; restore it on a host with as many, or make "
                        "the snapshot in a container that has only the GPUs that it uses",
                        count_like(then, old), old->name, count_like(now, old));
        add(map, old, place);
    }
    return true;
}

bool device_map_is_supported(int cuda_version, GError **error)
{
    return cuda_version >= FIRST_CUDA_WITH_DEVICE_MAP ||
           fail(error, "a driver before 580 cannot move a server to other GPUs; bring it back on "
                       "the GPUs that it was on, without --device-map");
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
