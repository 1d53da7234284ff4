/* A module that links the driver, and calls it directly, from a table and by a lookup. */
#include <dlfcn.h>
#include <stddef.h>

typedef int action(int pid, void *args);

action cuCheckpointProcessLock, cuCheckpointProcessUnlock;
int lock_and_unlock(int pid);

static action *volatile table[] = {cuCheckpointProcessUnlock};

int lock_and_unlock(int pid)
{
    /* The driver is in this module's scope alone. */
    if (!dlsym(RTLD_DEFAULT, "cuCheckpointProcessRestore"))
        return -1;
    int result = cuCheckpointProcessLock(pid, NULL);
    return result ? result : table[0](pid, NULL);
}
