#include "control/criu/image.h"

#include <string.h>

#include "common/for_each.h"

#define COMMON_MAGIC 0x54564319

static void free_entry(void *entry)
{
    protobuf_c_message_free_unpacked(entry, NULL);
}

static bool load(struct image *image, const char *folder, const char *name,
                 const ProtobufCMessageDescriptor *first, const ProtobufCMessageDescriptor *rest)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree uint8_t *bytes = NULL;
    gsize size, at = sizeof image->magic;
    if (!g_file_get_contents(path, (char **)&bytes, &size, NULL) || size < at)
        return false;
    memcpy(image->magic, bytes, sizeof image->magic);

    for (uint32_t length; size - at >= sizeof length && (rest || !image->entries->len);
         at += length) {
        memcpy(&length, bytes + at, sizeof length);
        at += sizeof length;
        const ProtobufCMessageDescriptor *kind = first && !image->entries->len ? first : rest;
        ProtobufCMessage *entry =
            length <= size - at ? protobuf_c_message_unpack(kind, NULL, length, bytes + at) : NULL;
        if (!entry)
            return false;
        g_ptr_array_add(image->entries, entry);
    }
    image->tail = rest ? NULL : g_bytes_new(bytes + at, size - at);
    return image->magic[0] == COMMON_MAGIC && (at == size || image->tail);
}

struct image *image_read(const char *folder, const char *name,
                         const ProtobufCMessageDescriptor *first,
                         const ProtobufCMessageDescriptor *rest)
{
    struct image *image = g_new0(struct image, 1);
    image->entries = g_ptr_array_new_with_free_func(free_entry);
    if (!load(image, folder, name, first, rest))
        g_clear_pointer(&image, image_free);
    return image;
}

bool image_write(const struct image *image, const char *folder, const char *name, GError **error)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_byte_array_append(bytes, (const void *)image->magic, sizeof image->magic);
    FOR_EACH (ProtobufCMessage, entry, image->entries) {
        uint32_t length = protobuf_c_message_get_packed_size(entry);
        g_byte_array_append(bytes, (const void *)&length, sizeof length);
        g_byte_array_set_size(bytes, bytes->len + length);
        protobuf_c_message_pack(entry, bytes->data + bytes->len - length);
    }
    if (image->tail)
        g_byte_array_append(bytes, g_bytes_get_data(image->tail, NULL),
                            g_bytes_get_size(image->tail));
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_set_contents_full(path, (char *)bytes->data, bytes->len,
                                    G_FILE_SET_CONTENTS_CONSISTENT, 0600, error);
}

void image_free(struct image *image)
{
    g_ptr_array_unref(image->entries);
    g_bytes_unref(image->tail);
    g_free(image);
}
