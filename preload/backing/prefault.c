#include "preload/backing/prefault.h"

#include "preload/backing/pages.h"

void prefault_init(struct prefault *prefault, size_t length, prefault_function *fault_in,
                   void *context)
{
    prefault->fault_in = fault_in;
    prefault->context = context;
    prefault->length = length;
    prefault->next = prefault->limit = prefault->urgent = 0;
    prefault->copiers = 0;
}

static void skip_to(struct prefault *prefault, size_t offset)
{
    size_t next = prefault->next, boundary = round_up(offset, HUGE_PAGE);
    while (next < boundary && !atomic_compare_exchange_weak(&prefault->next, &next, boundary))
        ;
}

void prefault_all_from(struct prefault *prefault, size_t offset)
{
    skip_to(prefault, offset);
    prefault->limit = prefault->length;
}

void prefault_pause(struct prefault *prefault, size_t offset)
{
    prefault->limit = 0;
    skip_to(prefault, offset);
}

/*
 * Threads that meet in an absent huge page each clear one, and all but one throw theirs away. So
 * the copy stays behind the pages that are being faulted in, and each thread faults in a page of
 * its own.
 */
bool prefault_keep_ahead(struct prefault *prefault, size_t offset, size_t size, unsigned threads)
{
    /* In a sparse buffer, what the copy has jumped over may yet turn out to be zeros. */
    if (prefault->limit < prefault->length)
        skip_to(prefault, offset);

    size_t lead = 2 * (threads - 1) * HUGE_PAGE;
    size_t needed = at_most(offset + size + lead, prefault->length);
    size_t comfortable = at_most(offset + size + 2 * lead, prefault->length);
    if (prefault->next >= prefault->length)
        return false;

    /* Clearing pages takes more threads than copying into them. */
    prefault->copiers = threads * 6 / 16;
    prefault->urgent = comfortable;
    if (prefault->limit < comfortable)
        prefault->limit = comfortable;

    bool has_helped = false;
    for (; prefault->next < at_most(needed, prefault->limit); has_helped = true)
        prefault_step(prefault);
    return has_helped;
}

bool prefault_wants(const struct prefault *prefault, unsigned worker)
{
    size_t next = prefault->next;
    return next < prefault->limit && (worker >= prefault->copiers || next < prefault->urgent);
}

void prefault_step(struct prefault *prefault)
{
    size_t offset = prefault->next;
    do {
        if (offset >= prefault->limit)
            return;
    } while (!atomic_compare_exchange_weak(&prefault->next, &offset, offset + HUGE_PAGE));

    prefault->fault_in(prefault->context, offset, at_most(HUGE_PAGE, prefault->length - offset));
}
