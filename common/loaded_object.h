/* Finding one shared object in this process, and changing what it alone calls. */
#pragma once

#include <link.h>
#include <stdbool.h>

/* The version of the symbols that glibc has had from its start on this processor. */
#ifdef __x86_64__
#define OLDEST_GLIBC "GLIBC_2.2.5"
#else
#define OLDEST_GLIBC "GLIBC_2.17"
#endif

struct loaded_object {
    const char *path;
    ElfW(Addr) bias;
    const ElfW(Phdr) * segments;
    int segment_count;
};

struct redirection {
    const char *import; /* NULL ends a list */
    void *replacement;
};

typedef bool loaded_object_test(const struct loaded_object *object);

/*
 * The first object whose file name starts with `prefix`, that passes `test`, or that holds
 * `address`. These take the loader's lock.
 */
bool loaded_object_find(const char *prefix, struct loaded_object *object);
bool loaded_object_find_if(loaded_object_test *test, struct loaded_object *object);
bool loaded_object_at(const void *address, struct loaded_object *object);

/* The name that it was linked under, whatever its file is called now; or NULL. */
const char *loaded_object_soname(const struct loaded_object *object);

bool loaded_object_contains(const struct loaded_object *object, const void *address);

/*
 * Points the object's import slots at the replacements. A replacement must never call a slot's old
 * value: with lazy binding that is the resolver, which would put the original back.
 */
bool loaded_object_redirect(const struct loaded_object *object, const struct redirection *list);

/* Gives an import's new value, or NULL. In a lazy slot, `bound` points into the object itself. */
typedef void *import_chooser(const struct loaded_object *object, const char *name, void *bound);

/* Offers `choose` every slot and variable that the loader points at another object's symbol. */
void loaded_object_rebind(const struct loaded_object *object, import_chooser *choose);

/* The function that a versioned import stands for, in that very version; or NULL. */
void *loaded_object_resolve(const struct loaded_object *object, const char *import);

/* Keeps the object's destructors from running at exit. */
bool loaded_object_skip_destructors(const struct loaded_object *object);
