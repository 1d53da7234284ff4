/* The driver's calls, as they reach the store's buffers. */
#include "preload/store/store.h"

#include "common/clock.h"
#include "common/warn.h"
#include "preload/backing/ranges.h"
#include "preload/store/buffer.h"
#include "preload/store/outcome.h"
#include "preload/store/pinned.h"
#include "preload/store/reuse.h"
#include "preload/store/spent.h"
#include "preload/store/table.h"
#include "preload/workers/workers.h"

/* A shorter run does not repay switching the views of both pinned buffers, there and back. */
#ifndef LONG_RUN_SEGMENTS /* the tests' buffers are small */
#define LONG_RUN_SEGMENTS 32
#endif

static const struct backing_context *context;
static atomic_bool follows_pinned;
static bool had_huge_pages;
static atomic_bool has_no_image;

static void begin(const struct backing_context *operation)
{
    context = operation;
    had_huge_pages = false;
}

static void involve(struct entry *entry)
{
    if (!entry->is_involved)
        entry->buffer.open.facts = (struct event_store){0};
    entry->is_involved = true;
}

static void *map(const struct mapping *staging)
{
    struct entry *entry = entry_claim();
    if (!entry) {
        warn_once("more than %d staging buffers: the rest stay in memory", STORED_BUFFERS_MAX);
        return NULL;
    }
    struct stored_buffer *buffer = &entry->buffer;
    int64_t start_ns = monotonic_ns();
    involve(entry);
    bool is_stored = stored_create(buffer, staging, context);
    buffer->open.facts.open_ns = monotonic_ns() - start_ns;

    void *start = is_stored ? buffer->start : memory_backing.map(staging);
    buffer->start = start;
    entry->is_new = entry->is_involved = start != NULL;
    entry->state = is_stored ? ENTRY_STORED : start ? ENTRY_PASSED_ON : ENTRY_UNUSED;
    return start;
}

/* Returns why the entry's bytes cannot be reached, if they cannot. */
static enum store_problem open_entry(struct entry *entry)
{
    struct stored_buffer *buffer = &entry->buffer;
    involve(entry);
    if (buffer->open.access)
        return STORE_FINE;
    return buffer->problem == STORE_LOST ? STORE_LOST
           : buffer->has_file            ? stored_open(buffer)
                                         : STORE_FINE;
}

/*
 * In a restore the file is open already. Any other access by the driver cannot be refused, so a
 * file that does not open ends the host.
 */
static struct stored_buffer *lock_and_open(struct entry *entry)
{
    entry_lock(entry);
    enum store_problem problem = open_entry(entry);
    if (problem)
        outcome_end_host(&entry->buffer, problem);
    return &entry->buffer;
}

/* A chunk's time runs from the end of the one before, and so includes the wait for the GPU. */
static void time_chunk(struct stored_buffer *buffer, bool is_zero)
{
    int64_t now_ns = monotonic_ns();
    if (is_zero && buffer->open.last_copy_ns)
        buffer->open.facts.zero_ns += now_ns - buffer->open.last_copy_ns;
    buffer->open.last_copy_ns = now_ns;
}

static bool starts_long_run(const struct stored_buffer *buffer, size_t offset)
{
    const uint32_t *before = buffer->open.data_before;
    size_t first = offset / STORE_SEGMENT, end = first + LONG_RUN_SEGMENTS;
    return before && end <= buffer->layout.segments && before[first] == before[end];
}

/* Returns whether the GPU gets the zeros without a write. */
static bool pass_zeros(struct stored_buffer *buffer, char *into, size_t offset, size_t size)
{
    enum zeros_way way = pinned_take_zeros(buffer, into, size, starts_long_run(buffer, offset));
    if (way == ZEROS_STAY_OFF_LINK)
        buffer->open.facts.unsent_bytes += size;
    return way != ZEROS_TO_WRITE;
}

static void copy_out(struct entry *entry, char *into, const char *from, size_t size)
{
    struct stored_buffer *buffer = lock_and_open(entry);
    time_chunk(buffer, stored_write(buffer, into - buffer->start, from, size));
    entry_unlock(entry);
}

static void copy_in(struct entry *entry, char *into, const char *from, size_t size)
{
    struct stored_buffer *buffer = lock_and_open(entry);
    size_t offset = from - buffer->start;
    bool is_zero = stored_is_zero(buffer, offset, size);
    if (!is_zero)
        pinned_before_write(into, size);
    if (!is_zero || !pass_zeros(buffer, into, offset, size)) {
        enum store_problem problem = stored_read(buffer, into, offset, size);
        if (problem)
            outcome_end_host(buffer, problem);
    }
    time_chunk(buffer, is_zero);
    entry_unlock(entry);
}

/* The driver's memcpy allows the two ranges to overlap. */
static void copy_across(struct entry *destination, char *into, struct entry *source,
                        const char *from, size_t size)
{
    char between[SMALL_PAGE];
    for (size_t done = 0, step; done < size; done += step) {
        step = at_most(sizeof between, size - done);
        size_t at = (uintptr_t)into > (uintptr_t)from ? size - done - step : done;
        copy_in(source, between, from + at, step);
        copy_out(destination, into + at, between, step);
    }
}

static bool copy(void *into, const void *from, size_t size)
{
    struct entry *destination = entry_holding(into, size, ENTRY_STORED);
    struct entry *source = entry_holding(from, size, ENTRY_STORED);
    if (destination && source)
        copy_across(destination, into, source, from, size);
    else if (destination)
        copy_out(destination, into, from, size);
    else if (source)
        copy_in(source, into, from, size);
    else
        pinned_before_write(into, size);
    return destination || source;
}

bool store_has_long_zeros_at(const void *address)
{
    struct entry *entry = entry_holding(address, 1, ENTRY_STORED);
    if (!entry)
        return false;
    entry_lock(entry);
    bool has_them = starts_long_run(&entry->buffer, (const char *)address - entry->buffer.start);
    entry_unlock(entry);
    return has_them;
}

void store_before_other_copy(void *into, size_t size)
{
    pinned_before_write(into, size);
}

void store_after_ioctl(int fd, const struct ioctl_call *call)
{
    if (!follows_pinned)
        return;
    struct gpu_view view;
    enum gpu_view_change change = gpu_view_read(call, fd, &view);
    if (change != GPU_VIEW_UNCHANGED)
        pinned_note_view(change, &view);
}

static bool unmap(void *address, size_t length)
{
    struct entry *passed_on = entry_holding(address, length, ENTRY_PASSED_ON);
    if (passed_on)
        passed_on->state = ENTRY_RELEASED;

    struct entry *entry = entry_holding(address, length, ENTRY_STORED);
    if (!entry || entry->buffer.length != length || munmap(address, length) != 0)
        return false;
    entry->state = ENTRY_RELEASED;
    return true;
}

void store_rule_out_images(void)
{
    has_no_image = true;
}

/* A checkpoint that the driver gave up leaves no file. */
static void close_for_good(struct entry *entry)
{
    struct stored_buffer *buffer = &entry->buffer;
    if (entry->is_new)
        store_file_remove(&buffer->file);
    else if (buffer->has_file && context->settings->reuse)
        reuse_keep(buffer);
    else if (buffer->has_file && has_no_image)
        spent_add(buffer->receipt->path);
    stored_close(buffer);
}

static void clear_away(struct entry *entry)
{
    stored_forget(&entry->buffer);
    entry->is_new = entry->is_involved = false;
    entry->state = ENTRY_UNUSED;
}

/*
 * What the driver leaves of a buffer becomes ordinary memory, since the driver's copies to it no
 * longer come to the store.
 */
static void bring_into_memory(struct entry *entry)
{
    struct stored_buffer *buffer = lock_and_open(entry);
    if (buffer->open.access)
        stored_move_all_to_memory(buffer);
    if (buffer->problem == STORE_LOST)
        outcome_end_host(buffer, STORE_UNREADABLE_DATA);
    entry_unlock(entry);
}

static void disown(void *address, size_t length)
{
    for (struct entry *entry = entries_begin(); entry < entries_end(); entry++) {
        const struct stored_buffer *buffer = &entry->buffer;
        if (!entry_is_held(entry) ||
            !ranges_overlap(buffer->start, buffer->length, address, length))
            continue;
        if (entry->state == ENTRY_STORED &&
            !range_holds(address, length, buffer->start, buffer->length))
            bring_into_memory(entry);
        close_for_good(entry);
        clear_away(entry);
    }
}

bool store_prepare_restore(void)
{
    bool is_ready = true;
    workers_adjust(); /* they read the index, and map the file's pages beside the driver's setup */
    for (struct entry *entry = entries_begin(); entry < entries_end(); entry++) {
        enum store_problem problem = entry_is_held(entry) ? open_entry(entry) : STORE_FINE;
        if (!problem)
            continue;
        struct event_store refusal = outcome_of(&entry->buffer);
        refusal.state = STORE_REFUSED;
        if (problem != STORE_LOST)
            refusal.error = entry->buffer.open.facts.error;
        refusal.problem = problem;
        outcome_tell(&refusal);
        outcome_warn(&refusal);
        entry->is_involved = is_ready = false;
    }
    follows_pinned = is_ready && context->is_tried;
    workers_adjust(); /* some may have left while a disk was read */
    return is_ready;
}

static void finish_entry(struct entry *entry)
{
    struct stored_buffer *buffer = &entry->buffer;
    int64_t start_ns = monotonic_ns();
    bool is_released = entry->state == ENTRY_RELEASED;
    if (entry->is_new && entry->state == ENTRY_STORED)
        stored_commit(buffer);
    if (is_released)
        close_for_good(entry);
    else
        stored_close(buffer);

    struct event_store outcome = outcome_of(buffer);
    outcome.close_ns = monotonic_ns() - start_ns;
    had_huge_pages |= outcome.huge_bytes > 0;
    if (entry->is_involved && !(entry->is_new && is_released)) {
        outcome_tell(&outcome);
        if (entry->is_new && outcome.problem)
            outcome_warn(&outcome);
    }
    entry->is_new = entry->is_involved = false;
    if (is_released)
        clear_away(entry);
}

void store_close_all(void)
{
    bool has_checkpointed = false;
    if (atomic_exchange(&follows_pinned, false))
        pinned_finish();
    for (struct entry *entry = entries_begin(); entry < entries_end(); entry++) {
        if (!entry->is_involved && entry->state != ENTRY_RELEASED)
            continue;
        has_checkpointed |= entry->is_new;
        finish_entry(entry);
    }
    if (has_checkpointed)
        reuse_remove_all(); /* the kept files that this checkpoint has not taken over */
    has_no_image = false;
}

static void end(struct event_boost *summary)
{
    summary->huge_pages |= had_huge_pages;
}

static bool do_idle_task(unsigned worker)
{
    for (struct entry *entry = entries_begin(); entry < entries_end(); entry++)
        if (mapped_do_idle_task(&entry->buffer.mapped, worker))
            return true;
    return false;
}

static void forget_parent(void)
{
    follows_pinned = has_no_image = false;
    entries_forget_parent();
    pinned_forget_parent();
    reuse_forget_parent();
    spent_forget_parent();
}

const struct backing store_backing = {
    .begin = begin,
    .finish = store_close_all,
    .end = end,
    .map = map,
    .copy = copy,
    .unmap = unmap,
    .disown = disown,
    .do_idle_task = do_idle_task,
    .forget_parent = forget_parent,
};

__attribute__((destructor)) static void remove_reused_files(void)
{
    if (!context || !context->settings->reuse)
        return;
    reuse_remove_all();
    for (struct entry *entry = entries_begin(); entry < entries_end(); entry++)
        store_file_remove(&entry->buffer.file);
}
