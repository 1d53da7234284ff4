/*
 * What a server's start read, so that no snapshot outlives it. An input is
 *
 *     a file     whose content must be the same, unless it is absent
 *     a link     that led to such files. If it leads elsewhere, the same files must be there
 *     a folder   that must have the same names, as far as they matter: see folders.h
 */
#pragma once

#include "control/files/content.h"
#include "control/server/obstacles.h"

enum input_kind {
    INPUT_FILE,
    INPUT_LINK,
    INPUT_FOLDER,
};

struct input {
    char *path;
    char *detail; /* where a link led in the end, or a folder's names */
    struct input_facts {
        uint64_t kind;
        uint64_t size;
        struct store_hash hash, stamp; /* a link's hash is of its text */
    } facts;
};

/* struct input */
GArray *inputs_new(void);
void inputs_add(GArray *inputs, enum input_kind kind, const char *path, const char *detail);

/* Reads the files among them, and writes the list. */
bool inputs_save(GArray *inputs, const char *path, GError **error);

/* Adds an obstacle for each that has "changed", or one for "damage" to the list. */
void inputs_check(const char *path, GPtrArray *obstacles);

/* Compares one of a file's times with a moment on the wall clock. */
bool is_since(struct timespec time, int64_t ns);
