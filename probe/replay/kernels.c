/* Modules and kernels. Any image that is loaded has the probe's kernels, run on the CPU. */
#include <string.h>

#include "probe/replay/device.h"
#include "probe/replay/libcuda.h"

struct cuda_kernel {
    const char *name;
    bool (*run)(void **arguments);
};

struct span {
    uint64_t *words;
    uint64_t count, key, mask;
};

static bool read_span(void **arguments, struct span *span)
{
    uint64_t *const *values = (uint64_t *const *)arguments;
    *span = (struct span){(uint64_t *)*values[0], *values[1], *values[2], *values[3]};
    return device_holds(span->words, span->count * sizeof *span->words);
}

static uint64_t expected(const struct span *span, const uint64_t *word)
{
    return pattern_word((uintptr_t)word, span->key) & span->mask;
}

static bool increment(void **arguments)
{
    (void)arguments;
    device_globals()->counter++;
    return true;
}

static bool fill(void **arguments)
{
    struct span span;
    if (!read_span(arguments, &span))
        return false;
    for (uint64_t *word = span.words; word < span.words + span.count; word++)
        *word = expected(&span, word);
    return true;
}

static bool verify(void **arguments)
{
    struct span span;
    if (!read_span(arguments, &span))
        return false;
    struct damage *damage = &device_globals()->damage;
    for (const uint64_t *word = span.words; word < span.words + span.count; word++) {
        if (*word == expected(&span, word))
            continue;
        damage->words++;
        if ((uintptr_t)word < damage->first_address)
            damage->first_address = (uintptr_t)word;
    }
    return true;
}

static struct cuda_kernel kernels[] = {
    {"increment", increment}, {"fill", fill}, {"verify", verify}};

enum cuda_result cuModuleLoadData(struct cuda_module **module, const void *image)
{
    if (!device_exists())
        return CUDA_RESULT_NOT_INITIALIZED;
    *module = (struct cuda_module *)kernels;
    return image ? CUDA_RESULT_SUCCESS : CUDA_RESULT_INVALID_VALUE;
}

enum cuda_result cuModuleGetFunction(struct cuda_kernel **kernel, struct cuda_module *module,
                                     const char *name)
{
    for (size_t i = 0; module && i < sizeof kernels / sizeof *kernels; i++) {
        if (strcmp(name, kernels[i].name) == 0) {
            *kernel = &kernels[i];
            return CUDA_RESULT_SUCCESS;
        }
    }
    return CUDA_RESULT_NOT_FOUND;
}

enum cuda_result cuModuleGetGlobal_v2(cuda_address *address, size_t *size,
                                      struct cuda_module *module, const char *name)
{
    bool is_counter = strcmp(name, "counter") == 0;
    if (!module || (!is_counter && strcmp(name, "damage") != 0))
        return CUDA_RESULT_NOT_FOUND;
    struct globals *globals = device_globals();
    if (address)
        *address = is_counter ? (uintptr_t)&globals->counter : (uintptr_t)&globals->damage;
    if (size)
        *size = is_counter ? sizeof globals->counter : sizeof globals->damage;
    return CUDA_RESULT_SUCCESS;
}

enum cuda_result cuLaunchKernel(struct cuda_kernel *kernel, unsigned grid_x, unsigned grid_y,
                                unsigned grid_z, unsigned block_x, unsigned block_y,
                                unsigned block_z, unsigned shared_bytes, struct cuda_stream *stream,
                                void **arguments, void **extra)
{
    if (!kernel || !(grid_x && grid_y && grid_z && block_x && block_y && block_z))
        return CUDA_RESULT_INVALID_VALUE;
    if (shared_bytes || stream || extra)
        return CUDA_RESULT_NOT_SUPPORTED;
    enum cuda_result result = device_enter();
    if (result)
        return result;
    return device_leave(kernel->run(arguments) ? CUDA_RESULT_SUCCESS : CUDA_RESULT_INVALID_VALUE);
}
