#include "preload/store/pinned.h"

#include "preload/backing/ranges.h"
#include "preload/copy/transfer.h"
#include "preload/store/outcome.h"
#include "preload/workers/backoff.h"

#define PINNED_SIZE (2 * MIB)

/* The driver maps a GPU's two buffers last before its copy, so the latest views include them. */
#define CANDIDATES (2 * STORED_BUFFERS_MAX)

struct pinned {
    struct gpu_view view; /* its start is 0 in an unused place */
    size_t zeros;         /* so many bytes from the start are zeros that the store wrote */
    const struct stored_buffer *sparse_for; /* NULL while the view is whole */
};

static struct pinned candidates[CANDIDATES];
static unsigned next_place;
static atomic_uint with_zeros; /* how many candidates hold zeros */
static atomic_flag is_locked = ATOMIC_FLAG_INIT;

static void lock(void)
{
    for (struct backoff backoff = {0}; atomic_flag_test_and_set(&is_locked);)
        backoff_wait(&backoff);
}

static void unlock(void)
{
    atomic_flag_clear(&is_locked);
}

static struct pinned *starting_at(uintptr_t start)
{
    for (struct pinned *pinned = candidates; pinned < candidates + CANDIDATES; pinned++)
        if (pinned->view.start == start)
            return pinned;
    return NULL;
}

static void set_zeros(struct pinned *pinned, size_t zeros)
{
    with_zeros += (zeros > 0) - (pinned->zeros > 0);
    pinned->zeros = zeros;
}

static void forget(struct pinned *pinned)
{
    set_zeros(pinned, 0);
    *pinned = (struct pinned){0};
}

static void add(const struct gpu_view *view)
{
    for (unsigned tries = 0; tries < CANDIDATES; tries++) {
        struct pinned *place = &candidates[next_place++ % CANDIDATES];
        if (!place->zeros) {
            place->view = *view;
            return;
        }
    }
}

void pinned_note_view(enum gpu_view_change change, const struct gpu_view *view)
{
    lock();
    struct pinned *earlier = starting_at(view->start);
    /* The new view may be another GPU's, and then nothing would put the sparse one back. */
    if (earlier && earlier->sparse_for && change == GPU_VIEW_MAPPED)
        outcome_end_host(earlier->sparse_for, STORE_PINNED_LOST);
    if (earlier)
        forget(earlier);
    if (change == GPU_VIEW_MAPPED && view->length == PINNED_SIZE)
        add(view);
    unlock();
}

static void make_sparse(struct pinned *pinned, const struct stored_buffer *source)
{
    enum gpu_view_state state = gpu_view_make_sparse(&pinned->view);
    if (state == GPU_VIEW_GONE)
        outcome_end_host(source, STORE_PINNED_LOST);
    if (state == GPU_VIEW_SPARSE)
        pinned->sparse_for = source;
    else
        pinned->view.may_be_sparse = false;
}

static void make_ordinary(struct pinned *pinned)
{
    if (pinned->sparse_for && gpu_view_put_back(&pinned->view) != GPU_VIEW_WHOLE)
        outcome_end_host(pinned->sparse_for, STORE_PINNED_LOST);
    pinned->sparse_for = NULL;
    set_zeros(pinned, 0);
}

static void make_ordinary_in(const char *start, size_t size)
{
    for (struct pinned *pinned = candidates; pinned < candidates + CANDIDATES; pinned++)
        if (pinned->zeros &&
            ranges_overlap((const char *)pinned->view.start, PINNED_SIZE, start, size))
            make_ordinary(pinned);
}

/* The look at one page finds a driver that reworks its chunks in place, as by encrypting them. */
static bool holds_zeros(const struct pinned *pinned, const char *into, size_t size)
{
    return size <= pinned->zeros && bytes_are_zero(into, at_most(size, SMALL_PAGE));
}

/*
 * The server's own pinned memory has views too. The driver copies into that once, so it never holds
 * zeros from an earlier chunk, and never becomes sparse.
 */
enum zeros_way pinned_take_zeros(const struct stored_buffer *source, const char *into, size_t size,
                                 bool is_long_run)
{
    enum zeros_way way = ZEROS_TO_WRITE;
    lock();
    struct pinned *pinned = size <= PINNED_SIZE ? starting_at((uintptr_t)into) : NULL;
    if (pinned && holds_zeros(pinned, into, size)) {
        if (is_long_run && pinned->view.may_be_sparse && !pinned->sparse_for)
            make_sparse(pinned, source);
        way = pinned->sparse_for ? ZEROS_STAY_OFF_LINK : ZEROS_ARE_THERE;
    } else {
        make_ordinary_in(into, size);
        if (pinned)
            set_zeros(pinned, size);
    }
    unlock();
    return way;
}

void pinned_before_write(const char *into, size_t size)
{
    if (!with_zeros)
        return;
    lock();
    make_ordinary_in(into, size);
    unlock();
}

/* The driver has freed its buffers by now, and with them their views, unless it has failed. */
void pinned_finish(void)
{
    lock();
    for (struct pinned *pinned = candidates; pinned < candidates + CANDIDATES; pinned++) {
        make_ordinary(pinned);
        forget(pinned);
    }
    unlock();
}

void pinned_forget_parent(void)
{
    for (struct pinned *pinned = candidates; pinned < candidates + CANDIDATES; pinned++)
        *pinned = (struct pinned){0};
    with_zeros = 0;
    unlock();
}
