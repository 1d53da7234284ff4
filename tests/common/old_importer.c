/* Imports as libcuda does: an old memcpy, through a slot. */
#include <string.h>
#include <unistd.h>

#ifdef __x86_64__
__asm__(".symver memcpy, memcpy@GLIBC_2.2.5");
#endif

void importer_copy(void *into, const void *from, size_t size);
pid_t importer_parent(void);

void importer_copy(void *into, const void *from, size_t size)
{
    memcpy(into, from, size);
}

pid_t importer_parent(void)
{
    return getppid();
}
