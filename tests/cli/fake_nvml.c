/* As much of NVML as the doctor asks for: two cards, as FAKE_PERSISTENT and FAKE_MEMORY say. */
#include <stdio.h>
#include <stdlib.h>

static unsigned long long setting(const char *name)
{
    const char *value = getenv(name);
    return value ? strtoull(value, NULL, 10) : 0;
}

int nvmlInit_v2(void)
{
    return 0;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = 2;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, size_t *card)
{
    *card = index;
    return index < 2 ? 0 : 2;
}

int nvmlDeviceGetName(size_t card, char *name, unsigned size)
{
    snprintf(name, size, "Fake card %zu", card);
    return 0;
}

int nvmlDeviceGetUUID(size_t card, char *uuid, unsigned size)
{
    snprintf(uuid, size, "GPU-%zu", card);
    return 0;
}

int nvmlDeviceGetPersistenceMode(size_t card, int *enabled)
{
    *enabled = card < setting("FAKE_PERSISTENT");
    return 0;
}

int nvmlDeviceGetMemoryInfo(size_t card __attribute__((unused)), unsigned long long *total)
{
    *total = setting("FAKE_MEMORY");
    return 0;
}
