#include "preload/hooks/wrappers.h"

#include <stdatomic.h>
#include <string.h>

#include "preload/hooks/api.h"
#include "preload/hooks/next.h"
#include "tracepoints/schema.h"

/* The checkpoint functions are numbered by enum api_function; these follow them. */
enum {
    GET_PROC_ADDRESS = API_OPERATION_COMPLETE + 1,
    GET_PROC_ADDRESS_V2,
    FUNCTIONS,
};

/*
 * The driver, a layer in front of it and shims may all define a function. Each definition needs a
 * set of wrappers.
 */
#define SETS 4

static void *_Atomic definitions[SETS][FUNCTIONS];

/*
 * Finds the wrapper by address and not by name: under the same name a later driver may hand out
 * another signature.
 */
static int wrap_result(int result, void **found)
{
    for (int set = 0; result == CUDA_RESULT_SUCCESS && found && *found && set < SETS; set++)
        for (int function = 0; function < FUNCTIONS; function++)
            if (*found == definitions[set][function])
                *found = wrapper_for(function, *found);
    return result;
}

static int look_up(int (*next)(const char *, void **, int, uint64_t), const char *name,
                   void **found, int version, uint64_t flags)
{
    return wrap_result(next(name, found, version, flags), found);
}

static int look_up_v2(int (*next)(const char *, void **, int, uint64_t, int *), const char *name,
                      void **found, int version, uint64_t flags, int *status)
{
    return wrap_result(next(name, found, version, flags, status), found);
}

/* clang-format off */
#define DEFINE_SET(set)                                                                            \
    static int lock_##set(int pid, void *args)                                                     \
        { return api_lock(definitions[set][API_LOCK], pid, args); }                                \
    static int checkpoint_##set(int pid, void *args)                                               \
        { return api_checkpoint(definitions[set][API_CHECKPOINT], pid, args); }                    \
    static int restore_##set(int pid, void *args)                                                  \
        { return api_restore(definitions[set][API_RESTORE], pid, args); }                          \
    static int unlock_##set(int pid, void *args)                                                   \
        { return api_unlock(definitions[set][API_UNLOCK], pid, args); }                            \
    static int get_state_##set(int pid, int *state)                                                \
        { return api_get_state(definitions[set][API_GET_STATE], pid, state); }                     \
    static int get_thread_##set(int pid, int *tid)                                                 \
        { return api_get_thread(definitions[set][API_GET_RESTORE_THREAD_ID], pid, tid); }          \
    static int complete_##set(void *operation)                                                     \
        { return api_complete(definitions[set][API_OPERATION_COMPLETE], operation); }              \
    static int look_up_##set(const char *name, void **found, int version, uint64_t flags)          \
        { return look_up(definitions[set][GET_PROC_ADDRESS], name, found, version, flags); }       \
    static int look_up_v2_##set(const char *name, void **found, int version, uint64_t flags,       \
                                int *status)                                                       \
        { return look_up_v2(definitions[set][GET_PROC_ADDRESS_V2], name, found, version, flags,    \
                            status); }                                                             \
    static void *const set_##set[FUNCTIONS] = {                                                    \
        [API_LOCK] = lock_##set,                                                                   \
        [API_CHECKPOINT] = checkpoint_##set,                                                       \
        [API_RESTORE] = restore_##set,                                                             \
        [API_UNLOCK] = unlock_##set,                                                               \
        [API_GET_STATE] = get_state_##set,                                                         \
        [API_GET_RESTORE_THREAD_ID] = get_thread_##set,                                            \
        [API_OPERATION_COMPLETE] = complete_##set,                                                 \
        [GET_PROC_ADDRESS] = look_up_##set,                                                        \
        [GET_PROC_ADDRESS_V2] = look_up_v2_##set,                                                  \
    }
/* clang-format on */

DEFINE_SET(0);
DEFINE_SET(1);
DEFINE_SET(2);
DEFINE_SET(3);

static void *const *const wrappers[SETS] = {set_0, set_1, set_2, set_3};

static const char *name_of(int function)
{
    switch (function) {
    case GET_PROC_ADDRESS:
        return "cuGetProcAddress";
    case GET_PROC_ADDRESS_V2:
        return "cuGetProcAddress_v2";
    default:
        return api_function_name(function);
    }
}

int wrapper_function_named(const char *name)
{
    if (name[0] != 'c' || name[1] != 'u')
        return -1;
    for (int function = 0; function < FUNCTIONS; function++)
        if (strcmp(name, name_of(function)) == 0)
            return function;
    return -1;
}

/* Sets are taken in order, so a wrapper that is in use is met before any free set. */
void *wrapper_for(int function, void *definition)
{
    for (int set = 0; definition && set < SETS && definition != wrappers[set][function]; set++) {
        void *held = NULL;
        if (atomic_compare_exchange_strong(&definitions[set][function], &held, definition) ||
            held == definition)
            return wrappers[set][function];
    }
    return definition;
}

void wrappers_learn(void *handle)
{
    for (int function = 0; function < FUNCTIONS; function++)
        wrapper_for(function, libc_dlsym()(handle, name_of(function)));
}
