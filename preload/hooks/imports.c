#include "preload/hooks/imports.h"

#include <string.h>

/*
 * Only the hooks of read and write begin an operation, so they are redirected last: if a slot
 * cannot be written, no operation is traced with some hooks missing.
 */
static const struct redirection work[] = {
    {"mmap", hook_mmap},
    {"mmap64", hook_mmap},
    {"munmap", hook_munmap},
    {"memcpy", hook_memcpy},
    {"ioctl", hook_ioctl},
    {"open", hook_open},
    {"open64", hook_open},
    {"close", hook_close},
    {"poll", hook_poll},
    {"fopen", hook_fopen},
    {"fopen64", hook_fopen},
    {"fclose", hook_fclose},
    {0},
};
static const struct redirection pipes[] = {{"write", hook_write}, {"read", hook_read}, {0}};

void *(*driver_memcpy)(void *into, const void *from, size_t size) = memmove;

bool imports_redirect(const struct loaded_object *libcuda)
{
    void *own_version = loaded_object_resolve(libcuda, "memcpy");
    if (own_version)
        driver_memcpy = own_version;
    return loaded_object_redirect(libcuda, work) && loaded_object_redirect(libcuda, pipes);
}
