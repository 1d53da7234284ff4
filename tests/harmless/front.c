/* A layer that is installed as libcuda.so.1, and loads the file $TRUE_DRIVER at the first call. */
#include <dlfcn.h>
#include <stdlib.h>

#define PASS_ON(name)                                                                              \
    int name(long first, long second);                                                             \
    int name(long first, long second)                                                              \
    {                                                                                              \
        int (*next)(long, long) = dlsym(dlopen(getenv("TRUE_DRIVER"), RTLD_NOW), #name);           \
        return next(first, second);                                                                \
    }

PASS_ON(cuInit)
PASS_ON(cuDriverGetVersion)
PASS_ON(cuCheckpointProcessGetState)
PASS_ON(cuCheckpointProcessLock)
PASS_ON(cuCheckpointProcessCheckpoint)
PASS_ON(cuCheckpointProcessRestore)
PASS_ON(cuCheckpointProcessUnlock)
