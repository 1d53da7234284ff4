#include "analysis/live/digest.h"

#include "common/units.h"

/* Far more than any real side has. Past it, only the last record is kept. */
#define DIGEST_BYTES_MAX (64 * KIB)

void digest_init(struct digest *digest, const struct record *first, int64_t unix_ns)
{
    /* One offset for the whole side, so that a new measurement of it changes no duration. */
    *digest = (struct digest){.records = g_byte_array_new(),
                              .latest = g_byte_array_new(),
                              .clock_offset_ns = unix_ns - (int64_t)first->head.time_ns};
}

void digest_clear(struct digest *digest)
{
    g_byte_array_unref(digest->records);
    g_byte_array_unref(digest->latest);
}

static bool is_new_error(struct digest *digest, int32_t error)
{
    uint64_t bit = error ? UINT64_C(1) << (uint32_t)error % 64 : 0;
    bool is_new = bit & ~digest->errors;
    digest->errors |= bit;
    return is_new;
}

static bool is_kept(struct digest *digest, const struct event *event)
{
    switch (event->id) {
    case EVENT_MAPPING_BEGIN: /* all that an unknown conversation has */
        return !digest->has_operation;
    case EVENT_MAPPING_END:
        return !digest->has_operation || is_new_error(digest, event->mapping_end.error);
    case EVENT_IOCTL_END:
        return is_new_error(digest, event->ioctl_end.error);
    case EVENT_FILE_END:
        return is_new_error(digest, event->file_end.error);
    case EVENT_IOCTL_BEGIN:
    case EVENT_FILE_BEGIN:
    case EVENT_COPY_BEGIN:
    case EVENT_COPY_END:
    case EVENT_COPY_RUN:
        return false;
    default:
        return true;
    }
}

void digest_add(struct digest *digest, const struct record *record, const struct event *event)
{
    int64_t unix_ns = (int64_t)record->head.time_ns + digest->clock_offset_ns;
    if (event->id == EVENT_STACK_FRAME || event->id == EVENT_NOTICE || unix_ns < 0 ||
        unix_ns >= TIME_LIMIT_NS)
        return;
    digest->last_ns = MAX(digest->last_ns, unix_ns);
    digest->has_operation |= event->id == EVENT_OPERATION_BEGIN;

    bool has_room =
        digest->records->len < DIGEST_BYTES_MAX ||
        (event->id == EVENT_OPERATION_END && digest->records->len < 2 * DIGEST_BYTES_MAX);
    GByteArray *into = has_room && is_kept(digest, event) ? digest->records : digest->latest;
    g_byte_array_set_size(digest->latest, 0);
    g_byte_array_append(into, (const guint8 *)record, record->head.size);
    ((struct record *)(into->data + into->len - record->head.size))->head.time_ns = unix_ns;
}

static void replay(const GByteArray *records, event_handler *handle, void *context)
{
    for (guint at = 0; at < records->len;) {
        const struct record *record = (const void *)(records->data + at);
        struct event event;
        record_decode(record, &event);
        handle(context, &event, (int64_t)record->head.time_ns);
        at += record->head.size;
    }
}

void digest_replay(const struct digest *digest, event_handler *handle, void *context)
{
    replay(digest->records, handle, context);
    replay(digest->latest, handle, context);
}
