#include "preload/hooks/lookup.h"

#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

#include "preload/hooks/io_uring.h"
#include "preload/hooks/next.h"
#include "preload/hooks/wrappers.h"
#include "tracepoints/sink.h"

dlsym_function *dlsym_route(void *handle, const char *name);

/*
 * What the loader will put in a lazy slot. NULL where the process's definition and that of the
 * object's own dependencies differ, since the choice then depends on how the object was opened.
 */
static void *future_binding(const struct loaded_object *object, const char *name)
{
    void *global = libc_dlsym()(RTLD_DEFAULT, name), *own = NULL;
    void *handle = *object->path ? dlopen(object->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (handle) {
        own = libc_dlsym()(handle, name);
        dlclose(handle);
    }
    dlerror();
    if (global && own && global != own)
        return NULL;
    return global ? global : own;
}

static void *wrap_import(const struct loaded_object *object, const char *name, void *bound)
{
    int function = wrapper_function_named(name);
    if (function < 0)
        return NULL;
    if (loaded_object_contains(object, bound))
        bound = future_binding(object, name);
    /* A program that is not position-independent may stand for the function by its own stub. */
    return loaded_object_contains(object, bound) ? NULL : wrapper_for(function, bound);
}

void lookup_wrap_imports(const struct loaded_object *object)
{
    if (sink_is_wanted())
        loaded_object_rebind(object, wrap_import);
}

BEFORE_SANITIZERS static dlsym_function *next_dlsym(void)
{
    static void *_Atomic next;
    return next_definition("dlsym", &next);
}

static void *find_and_wrap(void *handle, const char *name)
{
    return wrapper_for(wrapper_function_named(name), next_dlsym()(handle, name));
}

static void *find_and_guard(void *handle, const char *name)
{
    return io_uring_guard(next_dlsym()(handle, name));
}

/* Whether the answer is the same if we ask in the caller's place. */
static bool is_same_for_any_caller(void *handle, const char *name)
{
    return handle == RTLD_DEFAULT ? libc_dlsym()(handle, name) != NULL : handle != RTLD_NEXT;
}

BEFORE_SANITIZERS dlsym_function *dlsym_route(void *handle, const char *name)
{
    if (name && io_uring_is_denied() && strcmp(name, IO_URING_GATE) == 0)
        return is_same_for_any_caller(handle, name) ? find_and_guard : next_dlsym();
    if (!name || name[0] != 'c' || name[1] != 'u')
        return next_dlsym();
    look_for_driver();
    bool wraps = sink_is_wanted() && wrapper_function_named(name) >= 0 &&
                 is_same_for_any_caller(handle, name);
    return wraps ? find_and_wrap : next_dlsym();
}
