#include "analysis/source/ctf/metadata.h"

#include <glib.h>
#include <string.h>

#include "analysis/source/ctf/layout.h"
#include "tracepoints/events.h"

#define CTF1_SIGNATURE "/* CTF"
#define CTF2_SIGNATURE "\x1e" /* a sequence of JSON texts */

static bool starts_with(const char *bytes, size_t size, const void *prefix, size_t prefix_size)
{
    return memcmp(bytes, prefix, MIN(size, prefix_size)) == 0;
}

static bool unpack(const char *bytes, size_t size, GString *text)
{
    while (size) {
        struct ctf_metadata_head head;
        if (size < sizeof head)
            return false;
        memcpy(&head, bytes, sizeof head);

        size_t content = head.content_bits / 8;
        size_t packet = head.packet_bits / 8;
        if (head.magic != CTF_METADATA_MAGIC || content < sizeof head || content > packet ||
            packet > size)
            return false;
        g_string_append_len(text, bytes + sizeof head, content - sizeof head);
        bytes += packet;
        size -= packet;
    }
    return true;
}

/* A cut that this misses is left for Babeltrace's parser to find. */
static bool looks_whole(char *text)
{
    g_strchomp(text);
    return strstr(text, "event") && (g_str_has_suffix(text, ";") || g_str_has_suffix(text, "}") ||
                                     g_str_has_suffix(text, "*/"));
}

enum metadata_kind ctf_metadata_classify(const char *bytes, size_t size)
{
    if (size == 0)
        return METADATA_EMPTY;

    const uint32_t magic = CTF_METADATA_MAGIC;
    g_autoptr(GString) text = g_string_new(NULL);
    if (starts_with(bytes, size, &magic, sizeof magic)) {
        if (!unpack(bytes, size, text))
            return METADATA_DAMAGED;
    } else if (starts_with(bytes, size, CTF1_SIGNATURE, strlen(CTF1_SIGNATURE)) ||
               starts_with(bytes, size, CTF2_SIGNATURE, strlen(CTF2_SIGNATURE))) {
        g_string_append_len(text, bytes, size);
    } else {
        return METADATA_NOT_CTF;
    }

    if (!looks_whole(text->str))
        return METADATA_DAMAGED;
    return strstr(text->str, "\"" EVENT_PROVIDER ":") ? METADATA_OURS : METADATA_FOREIGN;
}
