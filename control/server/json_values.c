#include "control/server/json_values.h"

#include "common/labels.h"

json_t *text_to_json(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

json_t *texts_to_json(char **texts)
{
    json_t *list = json_array();
    for (; texts && *texts; texts++)
        json_array_append_new(list, text_to_json(*texts));
    return list;
}

json_t *labels_to_json(const char *text)
{
    g_autofree char *pieces = g_strdup(text ?: "");
    struct labels labels;
    labels_parse(pieces, &labels);
    json_t *object = json_object();
    for (unsigned i = 0; i < labels.count; i++)
        json_object_set_new(object, labels.items[i].name, text_to_json(labels.items[i].value));
    return object;
}

json_t *shares_to_json(const struct rank *rank)
{
    json_t *list = rank->is_measured ? json_array() : json_null();
    for (guint i = 0; rank->is_measured && i < rank->shares->len; i++) {
        const struct gpu_share *share = &g_array_index(rank->shares, struct gpu_share, i);
        json_array_append_new(
            list, json_pack("{ss sI}", "uuid", share->uuid, "bytes", (json_int_t)share->bytes));
    }
    return list;
}

void shares_from_json(struct rank *rank, const json_t *shares)
{
    rank->is_measured = json_is_array(shares);
    g_array_set_size(rank->shares, 0);
    for (size_t i = 0; i < json_array_size(shares); i++) {
        const json_t *item = json_array_get(shares, i);
        struct gpu_share share = {.bytes = json_integer_value(json_object_get(item, "bytes"))};
        g_strlcpy(share.uuid, json_string_value(json_object_get(item, "uuid")) ?: "",
                  sizeof share.uuid);
        g_array_append_val(rank->shares, share);
    }
}
