#include "analysis/names/names.h"
#include "cli/doctor/checks.h"
#include "cli/doctor/verdict.h"
#include "common/driver_version.h"
#include "common/units.h"

static void judge_driver(const struct driver_facts *driver, enum cuda_result init_result)
{
    const char *version = *driver->version ? driver->version : "of unknown version";
    if (init_result != CUDA_RESULT_SUCCESS)
        verdict_problem("driver",
                        "see that nvidia-smi lists a card and that CUDA_VISIBLE_DEVICES does not "
                        "hide it; start a container with --gpus all",
                        "%s, but cuInit gives %s", version, cuda_result_label(init_result).text);
    else
        verdict_ok("driver", "%s, CUDA %d.%d", version, driver->cuda_version / 1000,
                   driver->cuda_version % 1000 / 10);

    char module[DRIVER_VERSION_SIZE];
    driver_module_version(driver->version, module, sizeof module);
    if (*module)
        verdict_ok("kernel module", "%s", module);

    if (driver->has_checkpoint_api)
        verdict_ok("checkpoint API", "present");
    else
        verdict_problem("checkpoint API", "upgrade to driver 570 (CUDA 12.8) or newer",
                        "this driver has no cuCheckpointProcess functions");
}

/* Returns the largest card's memory. */
static uint64_t judge_cards(const struct gpus *cards)
{
    if (!cards || cards->count == 0) {
        verdict_unknown("persistence",
                        "install libnvidia-ml.so.1; give a container the 'utility' capability",
                        "NVML shows no card");
        return 0;
    }
    uint64_t largest = 0;
    unsigned count = gpus_within_reach(cards), persistent = 0;
    const char *name = NULL;
    FOR_EACH_GPU (card, cards) {
        name = name ?: card->name;
        largest = MAX(largest, card->total_bytes);
        persistent += card->persistent;
    }
    verdict_ok("cards", "%u x %s, %s", count, name, format_bytes(largest).text);
    if (persistent == count)
        verdict_ok("persistence", "on");
    else
        verdict_warning("persistence", "start nvidia-persistenced, or run 'nvidia-smi -pm 1'",
                        "off on %u of %u; a restore needs it, or a caller that has run cuInit",
                        count - persistent, count);
    return largest;
}

static const struct reply *ask(struct helper *helper, enum request_kind kind)
{
    return helper_ask(helper, &(struct request){.kind = kind}, DRIVER_START_TIMEOUT);
}

const struct driver_facts *start_driver(struct helper *helper, enum cuda_result *init_result)
{
    const struct reply *init = helper ? ask(helper, REQUEST_INIT) : NULL;
    const struct reply *loading = init ? ask(helper, REQUEST_DRIVER) : NULL;
    if (loading && init_result)
        *init_result = init->result;
    return loading ? &loading->driver : NULL;
}

uint64_t check_gpu(void)
{
    g_autoptr(Helper) helper = helper_start(NULL, NULL);
    enum cuda_result init_result;
    const struct driver_facts *driver = start_driver(helper, &init_result);
    if (!driver) {
        verdict_problem("driver", "look for NVRM errors in dmesg", "cuInit hangs or crashes");
        return 0;
    }
    if (!driver->loaded) {
        verdict_problem("driver",
                        "install NVIDIA's driver, 570 or newer; start a container with --gpus all. "
                        "Without a GPU, 'ckscope probe' replays a recording",
                        "libcuda.so.1 does not load");
        return 0;
    }
    judge_driver(driver, init_result);

    const struct reply *cards = ask(helper, REQUEST_GPUS);
    return judge_cards(cards ? &cards->gpus : NULL);
}
