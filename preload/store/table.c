#include "preload/store/table.h"

#include "preload/backing/ranges.h"
#include "preload/store/store.h"
#include "preload/workers/backoff.h"

static struct entry entries[STORED_BUFFERS_MAX];
static atomic_uint entries_used;

struct entry *entries_begin(void)
{
    return entries;
}

struct entry *entries_end(void)
{
    return entries + entries_used;
}

struct entry *entry_claim(void)
{
    for (unsigned i = 0; i < STORED_BUFFERS_MAX; i++) {
        enum entry_state unused = ENTRY_UNUSED;
        if (!atomic_compare_exchange_strong(&entries[i].state, &unused, ENTRY_CLAIMED))
            continue;
        unsigned used = entries_used;
        while (used <= i && !atomic_compare_exchange_weak(&entries_used, &used, i + 1))
            ;
        return &entries[i];
    }
    return NULL;
}

bool entry_is_held(const struct entry *entry)
{
    enum entry_state state = entry->state;
    return state == ENTRY_STORED || state == ENTRY_PASSED_ON;
}

struct entry *entry_holding(const void *address, size_t size, enum entry_state state)
{
    for (struct entry *entry = entries; entry < entries_end(); entry++)
        if (entry->state == state &&
            range_holds(entry->buffer.start, entry->buffer.length, address, size))
            return entry;
    return NULL;
}

void entry_lock(struct entry *entry)
{
    for (struct backoff backoff = {0}; atomic_flag_test_and_set(&entry->is_locked);)
        backoff_wait(&backoff);
}

void entry_unlock(struct entry *entry)
{
    atomic_flag_clear(&entry->is_locked);
}

/*
 * A forked child has none of the entries' mappings except the driver's ranges, which it cannot use.
 */
void entries_forget_parent(void)
{
    for (struct entry *entry = entries; entry < entries_end(); entry++) {
        store_file_close(&entry->buffer.file);
        *entry = (struct entry){0};
    }
}

bool store_has_buffers(void)
{
    for (struct entry *entry = entries; entry < entries_end(); entry++)
        if (entry->state != ENTRY_UNUSED)
            return true;
    return false;
}

bool store_has_lost_bytes(void)
{
    for (struct entry *entry = entries; entry < entries_end(); entry++)
        if (entry->state == ENTRY_STORED && entry->buffer.problem == STORE_LOST)
            return true;
    return false;
}

int store_next_fd(int first)
{
    int lowest = -1;
    for (struct entry *entry = entries; entry < entries_end(); entry++) {
        int fd = entry->buffer.file.fd;
        if (fd && fd >= first && (lowest < 0 || fd < lowest))
            lowest = fd;
    }
    return lowest;
}
