/* probe-target: the process that gets checkpointed. It knows nothing of checkpoints or tracing. */
#include <inttypes.h>

#include "probe/datagrams.h"
#include "probe/program.h"
#include "probe/workload.h"

static struct plan_options wanted;
static int device;
static struct workload workload;

static char *answer_to(const char *question, GError **error)
{
    if (!g_str_equal(question, ASK_VERIFY)) {
        uint64_t count;
        return workload_increment(&workload, &count, error)
                   ? g_strdup_printf("%" PRIu64 "\n", count)
                   : NULL;
    }
    struct damage damage;
    if (!workload_verify(&workload, &damage, error))
        return NULL;
    if (!damage.words)
        return g_strdup(ANSWER_INTACT "\n");
    return g_strdup_printf("damaged in %" PRIu64 " of its 8-byte words, first at 0x%" PRIx64 "\n",
                           damage.words, damage.first_address);
}

static bool run(GError **error)
{
    g_auto(Plan) plan = {0};
    if (!plan_parse(&wanted, wanted.replay, &plan, error))
        return false;
    if (plan.shapes->len > 1)
        return fail_usage(error, "a target takes one size and one number of allocations");
    int fd;
    return gpu_open(device, wanted.replay, &workload.globals, error) &&
           workload_fill(&workload, plan_shape(&plan, 0), error) && datagrams_listen(&fd, error) &&
           datagrams_serve(fd, answer_to, error);
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    const GOptionEntry options[] = {
        WORKLOAD_OPTIONS(wanted),
        {"device", 0, 0, G_OPTION_ARG_INT, &device, "Use this GPU (default: 0)", "N"},
        G_OPTION_ENTRY_NULL,
    };
    return program_main(argv,
                        "Holds device memory, prints its pid and UDP port, and answers each "
                        "datagram with a count.\nThe datagram 'verify' checks every byte, and "
                        "'quit' ends it.",
                        options, run);
}
