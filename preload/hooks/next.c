#include "preload/hooks/next.h"

#include <dlfcn.h>
#include <stddef.h>

#include "common/loaded_object.h"

BEFORE_SANITIZERS dlsym_function *libc_dlsym(void)
{
    static dlsym_function *_Atomic found;
    if (!found)
        found = dlvsym(RTLD_NEXT, "dlsym", OLDEST_GLIBC);
    return found;
}

BEFORE_SANITIZERS void *next_definition(const char *name, void *_Atomic *cache)
{
    if (!*cache)
        *cache = libc_dlsym()(RTLD_NEXT, name);
    return *cache;
}
