#include "preload/operation/driver.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

#include "common/driver_version.h"

#define LIBRARIES_MAX 4

static const void *_Atomic bound[LIBRARIES_MAX]; /* each one's program headers */
static struct loaded_object libraries[LIBRARIES_MAX];
static char version[DRIVER_VERSION_SIZE], module_version[DRIVER_VERSION_SIZE];

static bool names_libcuda(const char *name)
{
    return name && strncmp(name, DRIVER_PREFIX, strlen(DRIVER_PREFIX)) == 0;
}

bool driver_is_new(const struct loaded_object *object)
{
    for (int i = 0; i < LIBRARIES_MAX; i++)
        if (bound[i] == object->segments)
            return false;
    return names_libcuda(basename(object->path)) || names_libcuda(loaded_object_soname(object));
}

static bool claim(const struct loaded_object *libcuda)
{
    for (int i = 0; i < LIBRARIES_MAX; i++) {
        const void *held = NULL;
        if (atomic_compare_exchange_strong(&bound[i], &held, libcuda->segments)) {
            libraries[i] = *libcuda;
            return true;
        }
        if (held == libcuda->segments)
            break;
    }
    return false;
}

bool driver_bind(const struct loaded_object *libcuda, void (*learn_functions)(void *handle))
{
    /* Never closed, so that what we know of the library stays true. */
    void *handle = dlopen(libcuda->path, RTLD_LAZY | RTLD_NOLOAD);
    if (handle) {
        driver_version_of(libcuda->path, version, sizeof version);
        driver_module_version(version, module_version, sizeof module_version);
        learn_functions(handle);
        learn_functions(RTLD_DEFAULT);
    }
    dlerror(); /* a function that the driver lacks is no error of the host's */
    return handle && claim(libcuda);
}

bool driver_is_loaded(void)
{
    return bound[0];
}

bool driver_contains(const void *address)
{
    for (int i = 0; i < LIBRARIES_MAX; i++)
        if (loaded_object_contains(&libraries[i], address))
            return true;
    return false;
}

const char *driver_version(void)
{
    return *version ? version : module_version;
}

const char *driver_ioctl_version(void)
{
    return *module_version ? module_version : version;
}
