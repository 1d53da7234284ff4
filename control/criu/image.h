/*
 * One file of CRIU's image: two magic numbers, and then protobuf messages, each after its size. The
 * numbers have 32 bits, in the host's order.
 */
#pragma once

#include "common/error.h"
#include "control/criu/image.pb-c.h"

struct image {
    uint32_t magic[2];
    GPtrArray *entries; /* ProtobufCMessage * */
    GBytes *tail;       /* plain bytes that follow them, or NULL */
};

/*
 * Reads a file, or returns NULL if it is not of this form. `first` describes the first entry, where
 * that differs from the others. If `rest` is NULL, all after the first entry is the tail.
 */
struct image *image_read(const char *folder, const char *name,
                         const ProtobufCMessageDescriptor *first,
                         const ProtobufCMessageDescriptor *rest);

bool image_write(const struct image *image, const char *folder, const char *name, GError **error);
void image_free(struct image *image);

typedef struct image Image; /* for g_autoptr */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_free)
