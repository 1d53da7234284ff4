#include "cli/doctor/checks.h"
#include "cli/doctor/verdict.h"
#include "cli/options/command.h"
#include "cli/options/values.h"
#include "control/server/process.h"

/* In seconds. The long one covers a start of the driver, which has a limit of its own. */
#define SHORT_LIMIT 5
#define LONG_LIMIT 60

static char *pid_text;
static char *store;

static pid_t pid; /* 0 for none */
static uint64_t card_memory;

static bool find_process(GError **error)
{
    if (!parse_pid("--pid", pid_text, &pid, error))
        return false;
    g_autofree char *folder = g_strdup_printf("/proc/%d", pid);
    if (g_file_test(folder, G_FILE_TEST_IS_DIR))
        return true;
    pid_t outer = find_in_container(pid);
    if (outer)
        return fail(error,
                    "there is no process %d here; a CUDA process that has that pid in its "
                    "container is pid %d",
                    pid, outer);
    return fail(error,
                "there is no process %d; nvidia-smi lists those that use the GPU, by the "
                "host's pids, which are not those inside a container",
                pid);
}

static void read_mappings(void)
{
    g_free(process_read(pid, "maps", NULL));
}

static void check_store_and_memory(void)
{
    bool stores_on_disk = check_store(store, pid);
    check_memory(pid, stores_on_disk ? 0 : card_memory);
}

static void check_named_process(void)
{
    check_process(pid);
}

static void run_check(const char *topic, void (*check)(void), unsigned seconds, const char *remedy)
{
    if (!run_with_time_limit(check, seconds))
        verdict_unknown(topic, remedy, "the check failed, or did not end in %u s", seconds);
}

static bool run_doctor(char **operands G_GNUC_UNUSED, GError **error)
{
    if (pid_text && !find_process(error))
        return false;
    pid_t stuck = pid && !run_with_time_limit(read_mappings, SHORT_LIMIT) ? pid : 0;
    if (stuck)
        pid = 0;

    card_memory = check_gpu();
    check_lttng();
    check_huge_pages();
    run_check("store", check_store_and_memory, LONG_LIMIT, "see that its file system answers");
    run_check("CRIU", check_criu, SHORT_LIMIT, "see why 'criu --version' does not end");
    if (pid)
        run_check("process", check_named_process, LONG_LIMIT, "see that its file systems answer");
    if (stuck)
        verdict_unknown("process",
                        "ask again once a large checkpoint has mapped its memory; otherwise look "
                        "for NVRM lines and hung tasks in dmesg",
                        "%d is hung or busy in the kernel: its mappings could not be read in %u s",
                        stuck, SHORT_LIMIT);

    unsigned problems = verdict_problem_count();
    return problems == 0 || fail(error, "found %u problem%s; see the remedies above", problems,
                                 problems == 1 ? "" : "s");
}

static const GOptionEntry options[] = {
    {"pid", 'p', 0, G_OPTION_ARG_STRING, &pid_text,
     "Also show whether this process holds the GPU, has the preload and answers", "PID"},
    {"store", 0, 0, G_OPTION_ARG_FILENAME, &store,
     "Also show whether this folder is fit for the store (default: CKSCOPE_STORE; with --pid, that "
     "process's)",
     "DIR"},
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope doctor", "See whether this machine can make and trace a checkpoint"},
    {"ckscope doctor --pid 634", "See why a server's checkpoints are missing from a trace"},
    {"ckscope doctor --store /dev/shm/store",
     "See whether a folder has the room and the huge pages"},
    {0},
};

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Check the driver, LTTng and the host, and say what to fix",
    .description =
        "Checks the driver and its checkpoint API, persistence mode, LTTng, huge pages, "
        "the store's folder, the memory limit and CRIU. Each warning and problem comes with its "
        "remedy. The "
        "exit status is 1 if a problem keeps checkpoints from being made, stored or traced.",
    .options = options,
    .examples = examples,
    .run = run_doctor,
};
