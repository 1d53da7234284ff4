#include "preload/boost/boost.h"

#include <stdatomic.h>
#include <string.h>

#include "common/driver_version.h"
#include "common/own_fd.h"
#include "common/setup_page.h"
#include "common/warn.h"
#include "preload/store/store.h"
#include "preload/workers/ranks.h"
#include "preload/workers/workers.h"

static struct boost_settings settings;
static struct backing_context context = {.settings = &settings};
static atomic_bool is_acting;
static _Atomic enum boost_state state;

/* The backings in the order in which they are asked, up to a NULL. */
static const struct backing *const all_backings[] = {&store_backing, &memory_backing, NULL};
static const struct backing *const *backings = all_backings;

void boost_configure(void)
{
    boost_settings_read(&settings);
    backings = *settings.store ? all_backings : all_backings + 1;
    setup_page.wants_boost = settings.wanted;
    setup_page.reuses_store = settings.reuse;
    memcpy(setup_page.store, settings.store, strlen(settings.store) + 1);
}

bool boost_meet_driver(const char *driver_version)
{
    bool is_suited = settings.forced || driver_suits_boost(driver_version);
    setup_page.boost_stays_off = !is_suited;
    return is_suited;
}

void boost_attach(const char *libcuda_path)
{
    if (!settings.wanted)
        return;
    context.vector = vector_copy_best();
    ranks_use_file(libcuda_path);
    own_fd_prepare_high();
}

bool boost_is_wanted(void)
{
    return settings.wanted;
}

static bool do_idle_task(unsigned worker)
{
    for (size_t i = 0; backings[i]; i++)
        if (backings[i]->do_idle_task(worker))
            return true;
    return false;
}

void boost_begin(const char *driver_version, int gpu_node)
{
    if (!settings.wanted)
        return;
    context.is_tried = driver_suits_boost(driver_version);
    if (!boost_meet_driver(driver_version)) {
        warn_once("%s off: it is not known to work with driver '%s'. CKSCOPE_BOOST=force tries it",
                  *settings.store ? "the store stays" : "boost stays", driver_version);
        state = BOOST_UNKNOWN_DRIVER;
        return;
    }
    state = BOOST_ON;
    context.node = gpu_node;
    for (size_t i = 0; backings[i]; i++)
        backings[i]->begin(&context);
    workers_begin(settings.threads, gpu_node, do_idle_task);
    is_acting = true;
}

void boost_end(struct event_boost *summary)
{
    *summary = (struct event_boost){.state = state};
    if (!atomic_exchange(&is_acting, false))
        return;

    for (size_t i = 0; backings[i]; i++)
        backings[i]->finish();
    struct workers_peak peak = workers_end();
    summary->threads = peak.threads;
    summary->ranks = peak.ranks;
    summary->instructions = context.vector->name;
    for (size_t i = 0; backings[i]; i++)
        backings[i]->end(summary);
}

bool boost_stay_out(const char *driver_version, struct event_boost *summary)
{
    if (settings.wanted)
        warn_once("boost stays off: driver '%s' does not checkpoint in the known way",
                  driver_version);
    setup_page.boost_stays_off = true;
    *summary = (struct event_boost){.state = BOOST_UNKNOWN_DRIVER};
    return settings.wanted;
}

void *boost_map(const struct mapping *staging)
{
    if (!is_acting)
        return NULL;
    /* Threads first: starting one while others fault pages in waits for the address space. */
    workers_adjust();
    for (size_t i = 0; backings[i]; i++) {
        void *start = backings[i]->map(staging);
        if (start)
            return start;
    }
    state = BOOST_NO_MEMORY;
    return NULL;
}

bool boost_copy(void *into, const void *from, size_t size)
{
    for (size_t i = 0; is_acting && backings[i]; i++)
        if (backings[i]->copy(into, from, size))
            return true;
    return false;
}

bool boost_unmap(void *address, size_t length)
{
    for (size_t i = 0; is_acting && backings[i]; i++)
        if (backings[i]->unmap(address, length))
            return true;
    return false;
}

void boost_disown(void *address, size_t length)
{
    for (size_t i = 0; backings[i]; i++)
        backings[i]->disown(address, length);
}

void boost_forget_parent(void)
{
    is_acting = false;
    workers_forget_parent();
    for (size_t i = 0; backings[i]; i++)
        backings[i]->forget_parent();
}
