/* The driver's part in a cycle, played on boost directly, with seeded memory and seeded copies. */
#pragma once

#include <stdbool.h>

#include "common/store/receipt.h"
#include "tracepoints/events.h"

/* More than the tests' ring holds. */
#define LARGEST (30 * MIB)

enum order {
    IN_ORDER,
    SHUFFLED,
    WITH_REWRITES, /* shuffled, after wrong bytes have been written here and there */
};

struct gpu {
    uint64_t seed;
    enum order order;
    size_t length;
    char *staging;
    char memory[LARGEST];
    char restored[LARGEST];
};

enum folder_kind {
    ON_TMPFS,
    ON_DISK,
};

/* The store's last event, with a path that lasts. */
extern struct event_store outcome;

/* A new, empty folder becomes the store. */
const char *use_new_folder(enum folder_kind kind, bool reuse, unsigned threads);
void remove_folder(void);
size_t count_files(void);

/* Runs of data and of zeros, with edges anywhere. */
void invent_memory(struct gpu *gpu, size_t length);
void fill_with_data(struct gpu *gpu, size_t offset, size_t size);

/* The steps of an operation, for tests that do something in between. */
void begin_operation(void);
void end_operation(void);
void map_staging(struct gpu *gpu);
void copy_range(struct gpu *gpu, char *into, const char *from, size_t size);
void *save(void *gpu);
void *bring_back(void *gpu);

void checkpoint(struct gpu *gpu);

/* False if it was refused. */
bool restore(struct gpu *gpu);

bool is_intact(const struct gpu *gpu);

/* Runs the function in a child, without its lines on stderr, and returns the exit status. */
int status_of_child(int (*function)(void));
