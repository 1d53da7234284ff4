#include "preload/boost/boost.h"

#include <stdatomic.h>
#include <string.h>

#include "common/clock.h"
#include "common/warn.h"
#include "preload/boost/backing/memory/buffers.h"
#include "preload/boost/copy/transfer.h"
#include "preload/boost/copy/vector.h"
#include "preload/boost/settings.h"
#include "preload/boost/workers/ranks.h"
#include "preload/boost/workers/workers.h"

/* Boost relies on how the driver uses its buffer, which was seen for this series alone. */
#define TRIED_SERIES "580."

/* Below this, handing out the work costs more than doing it. */
#define SMALLEST_SHARED_COPY (64 * KIB)

static struct boost_settings settings;
static const struct stream *stream;
static int node;
static atomic_bool is_acting;
static _Atomic enum boost_state state;
static atomic_bool huge_pages, reused;
static _Atomic uint64_t zero_bytes, fault_wait_ns;

void boost_configure(void)
{
    settings = boost_settings_read();
}

void boost_attach(const char *libcuda_path)
{
    if (!settings.wanted)
        return;
    stream = stream_best();
    ranks_meet_at(libcuda_path);
}

bool boost_is_wanted(void)
{
    return settings.wanted;
}

void boost_begin(const char *driver_version, int gpu_node)
{
    if (!settings.wanted)
        return;
    if (!settings.forced && strncmp(driver_version, TRIED_SERIES, strlen(TRIED_SERIES)) != 0) {
        warn_once(
            "boost stays off: it was not tried with driver '%s'. CKSCOPE_BOOST=force tries it",
            driver_version);
        state = BOOST_UNKNOWN_DRIVER;
        return;
    }
    state = BOOST_ON;
    huge_pages = reused = false;
    zero_bytes = fault_wait_ns = 0;
    node = gpu_node;
    crew_begin(settings.threads, node, buffers_do_chore);
    is_acting = true;
}

bool boost_end(struct event_boost *summary)
{
    *summary = (struct event_boost){.state = state};
    if (!atomic_exchange(&is_acting, false))
        return settings.wanted;

    buffers_finish_chores();
    struct crew_record crew = crew_end();
    buffers_keep_those_set_aside();
    summary->threads = crew.threads;
    summary->ranks = crew.ranks;
    summary->instructions = stream->name;
    summary->huge_pages = huge_pages;
    summary->reused = reused;
    summary->sparse = settings.sparse;
    summary->zero_bytes = zero_bytes;
    summary->kept_bytes = buffers_kept_bytes();
    summary->fault_wait_ns = fault_wait_ns;
    return true;
}

bool boost_stay_out(const char *driver_version, struct event_boost *summary)
{
    if (settings.wanted)
        warn_once("boost stays off: driver '%s' does not checkpoint in the known way",
                  driver_version);
    *summary = (struct event_boost){.state = BOOST_UNKNOWN_DRIVER};
    return settings.wanted;
}

void *boost_map(const struct mapping *staging)
{
    if (!is_acting)
        return NULL;
    /* Threads first: starting one while others fault pages in waits for the address space. */
    crew_muster();
    struct buffer *buffer = buffer_map(staging, node);
    if (!buffer) {
        state = BOOST_NO_MEMORY;
        return NULL;
    }
    if (buffer->reused_length)
        reused = true;
    if (!settings.sparse)
        prefault_all_from(&buffer->prefault, buffer->reused_length);
    return buffer->start;
}

static void copy_out(struct buffer *buffer, char *into, const void *from, size_t size)
{
    size_t offset = into - buffer->start;
    if (settings.sparse && transfer_is_zero(from, size)) {
        prefault_pause(&buffer->prefault, offset + size);
        zero_bytes += transfer_zeros(into, size);
        return;
    }

    int64_t start_ns = monotonic_ns();
    if (prefault_keep_ahead(&buffer->prefault, offset, size, crew_size()))
        fault_wait_ns += monotonic_ns() - start_ns;
    transfer_copy(stream->copy_and_evict, into, from, size);
}

bool boost_copy(void *into, const void *from, size_t size)
{
    if (!is_acting || size < SMALLEST_SHARED_COPY)
        return false;
    struct buffer *destination = buffer_holding(into, size);
    struct buffer *source = buffer_holding(from, size);
    bool overlaps =
        (uintptr_t)into - (uintptr_t)from < size || (uintptr_t)from - (uintptr_t)into < size;
    if ((!destination && !source) || overlaps)
        return false;

    crew_muster();
    if ((destination ? destination : source)->has_huge_pages)
        huge_pages = true;
    if (destination)
        copy_out(destination, into, from, size);
    else
        transfer_copy(stream->copy, into, from, size);
    return true;
}

bool boost_unmap(void *address, size_t length)
{
    struct buffer *buffer = is_acting ? buffer_holding(address, length) : NULL;
    if (!buffer || buffer->start != address || buffer->length != length)
        return false;
    crew_muster();
    return buffer_release(buffer, settings.keep);
}

void boost_disown(void *address, size_t length)
{
    buffers_disown(address, length);
}

void boost_forget_parent(void)
{
    is_acting = false;
    crew_forget_parent();
    buffers_forget_parent();
}
