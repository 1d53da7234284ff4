#include "common/host.h"
#include "preload/base/keep_errno.h"
#include "preload/base/mapping.h"
#include "preload/boost/boost.h"
#include "preload/conversation/conversation.h"
#include "preload/hooks/imports.h"
#include "preload/operation/call.h"
#include "preload/operation/copy_runs.h"
#include "preload/operation/operation.h"
#include "preload/operation/phases.h"
#include "preload/operation/staging.h"
#include "preload/store/store.h"

static void *traced_mmap(const struct mapping *mapping, bool staging)
{
    struct call call = call_begin(CALL_MMAP, 0, mapping_begin_event(CALL_MMAP, mapping, staging));
    void *address = NULL;
    if (staging)
        KEEPING_ERRNO(address = boost_map(mapping));
    if (!address)
        address = mapping_make(mapping);
    call_end(&call, mapping_end_event(CALL_MMAP, address));
    return address;
}

static void *map_staging(const struct mapping *mapping)
{
    KEEPING_ERRNO(phases_enter(PHASE_ALLOCATE));
    void *address = traced_mmap(mapping, true);
    if (address != MAP_FAILED) {
        KEEPING_ERRNO(staging_add(address, mapping->length));
        phases_count_bytes(PHASE_ALLOCATE, mapping->length);
    }
    KEEPING_ERRNO(phases_leave(PHASE_ALLOCATE));
    return address;
}

/* Whatever removes or replaces a staging buffer, in an operation or not, ends our claim on it. */
static void forget_staging(void *address, size_t length)
{
    if (staging_remove(address, length))
        KEEPING_ERRNO(boost_disown(address, length));
}

void *hook_mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
    struct mapping mapping = {address, length, protection, flags, fd, offset};
    bool looks_like_staging = staging_matches(length, protection, flags);
    if (flags & MAP_FIXED)
        forget_staging(address, length);

    if (!operation_involves_thread())
        return looks_like_staging ? unknown_conversation_map(&mapping) : mapping_make(&mapping);
    if (looks_like_staging && operation_action() == ACTION_CHECKPOINT)
        return map_staging(&mapping);
    return traced_mmap(&mapping, false);
}

static int unmap(void *address, size_t length)
{
    forget_staging(address, length);
    return munmap(address, length);
}

/*
 * Unmaps only the guard pages around a buffer that boost has taken: the buffer's own addresses may
 * belong to another mapping by now.
 */
static int unmap_guards(char *start, size_t length, const struct mapping *buffer)
{
    size_t before = (char *)buffer->address - start;
    size_t after = before + round_up(buffer->length, host_page_size());
    if (before) {
        forget_staging(start, before);
        if (munmap(start, before) != 0)
            return -1;
    }
    if (after >= length)
        return 0;
    forget_staging(start + after, length - after);
    return munmap(start + after, length - after);
}

static int unmap_staging(void *address, size_t length, const struct mapping *buffer)
{
    bool is_taken;
    KEEPING_ERRNO(is_taken = boost_unmap(buffer->address, buffer->length));
    if (!is_taken)
        return unmap(address, length);
    forget_staging(buffer->address, buffer->length);
    return unmap_guards(address, length, buffer);
}

int hook_munmap(void *address, size_t length)
{
    if (!operation_involves_thread())
        return unmap(address, length);

    struct mapping freed = {.address = address, .length = length, .fd = -1};
    bool staging = staging_narrow(&freed.address, &freed.length);
    if (staging)
        KEEPING_ERRNO(phases_enter(PHASE_FREE));
    struct call call =
        call_begin(CALL_MUNMAP, 0, mapping_begin_event(CALL_MUNMAP, &freed, staging));
    int result = staging ? unmap_staging(address, length, &freed) : unmap(address, length);
    call_end(&call, mapping_end_event(CALL_MUNMAP, result == 0 ? freed.address : MAP_FAILED));
    if (staging) {
        phases_count_bytes(PHASE_FREE, result == 0 ? freed.length : 0);
        KEEPING_ERRNO(phases_leave(PHASE_FREE));
    }
    return result;
}

static void copy(void *into, const void *from, size_t size)
{
    if (!boost_copy(into, from, size))
        driver_memcpy(into, from, size);
}

static void copy_chunk(enum call_kind kind, struct staging_place place, void *into,
                       const void *from, size_t size)
{
    phases_enter(PHASE_COPY);
    if (copy_runs_are_wanted() || store_has_long_zeros_at(from)) {
        int64_t start_ns = copy_runs_begin_copy(kind);
        copy(into, from, size);
        copy_runs_end_copy(start_ns, place, size);
    } else {
        struct event_copy_begin begin = {kind, place.buffer, place.offset};
        copy_runs_interrupt();
        struct call call =
            call_begin(kind, 0, (struct event){.id = EVENT_COPY_BEGIN, .copy_begin = begin});
        copy(into, from, size);
        copy_runs_interrupt(); /* another thread may have a run open */
        call_end(&call, (struct event){.id = EVENT_COPY_END, .copy_end = {kind, size}});
    }

    phases_count_bytes(PHASE_COPY, size);
    if (staging_count_copy(place.buffer, size))
        phases_leave(PHASE_COPY);
}

static void copy_other(void *into, const void *from, size_t size)
{
    KEEPING_ERRNO(store_before_other_copy(into, size));
    driver_memcpy(into, from, size);
}

void *hook_memcpy(void *into, const void *from, size_t size)
{
    struct staging_place place;
    if (!operation_involves_thread() || size == 0)
        return driver_memcpy(into, from, size);

    if (staging_find(into, size, &place))
        KEEPING_ERRNO(copy_chunk(CALL_COPY_OUT, place, into, from, size));
    else if (staging_find(from, size, &place))
        KEEPING_ERRNO(copy_chunk(CALL_COPY_IN, place, into, from, size));
    else
        copy_other(into, from, size);
    return into;
}
