#include "analysis/names/names.h"
#include "cli/doctor/checks.h"
#include "cli/doctor/verdict.h"
#include "cli/process/install_paths.h"
#include "common/sysfile.h"
#include "common/units.h"
#include "control/server/server.h"

#define STATE_TIMEOUT_S 2
#define MOST_POLLING_NS (100 * NS_PER_MS) /* a thread that waits may still wake to look */
#define ASK_BESIDE_ITS_DRIVER "ask where its driver is installed, in version 570 or newer"

/* Returns -1 where the kernel does not report a thread's CPU time. */
static int64_t driver_thread_cpu_ns(pid_t pid)
{
    char text[128];
    sysfile_read(text, sizeof text, "/proc/%d/task/%d/schedstat", pid,
                 process_driver_thread_id(pid));
    return sysfile_number(text);
}

/* `cpu_ns` is what the driver's thread has used meanwhile, or -1. */
static void judge_silence(int64_t cpu_ns)
{
    if (cpu_ns >= 0 && cpu_ns < MOST_POLLING_NS)
        verdict_warning("state",
                        "a lock waits for kernels that still run, and a rank for a locked peer: "
                        "resume the peers. 'ckscope report' shows where it waits; if that does not "
                        "change, look for Xid lines in dmesg and restart it",
                        "hung%s: it does not answer, and the driver's thread has %s run for %d s",
                        cpu_ns ? " or waiting" : "", cpu_ns ? "hardly" : "not", STATE_TIMEOUT_S);
    else
        verdict_warning("state",
                        "ask again later, and resume any locked peer; 'ckscope report' shows an "
                        "unfinished operation",
                        "busy: it has not answered in %d s", STATE_TIMEOUT_S);
}

static void judge_refusal(enum cuda_result refusal)
{
    const char *remedy = refusal == CUDA_RESULT_OPERATING_SYSTEM
                             ? "ask as its user or as root, in its container"
                             : ASK_BESIDE_ITS_DRIVER;
    verdict_unknown("state", remedy, "the driver gives %s", cuda_result_label(refusal).text);
}

static void ask_and_judge(pid_t pid, struct helper *helper)
{
    g_autoptr(Server) server = server_new();
    struct rank *rank = server_add_rank(server);
    rank->process.pid = pid;
    int64_t cpu_ns = driver_thread_cpu_ns(pid);
    server_read_states(server, helper, STATE_TIMEOUT_S * NS_PER_S);

    if (rank->state <= RANK_CHECKPOINTED)
        verdict_ok("state", "%s", rank_state_name(rank->state));
    else if (rank->state == RANK_FAILED)
        verdict_problem("state", "restart the process; 'ckscope report' shows the call that failed",
                        "failed");
    else if (rank->state == RANK_CHECKPOINTING || rank->state == RANK_RESTORING)
        verdict_warning("state", "wait for that caller; if it is gone, restart the process",
                        "%s: a caller has its memory mapped for custom storage, and has yet to "
                        "call cuCheckpointOperationComplete",
                        rank_state_name(rank->state));
    else if (rank->state == RANK_UNKNOWN)
        judge_refusal(rank->refusal);
    else if (rank->state == RANK_BUSY && !helper_has_died(helper))
        judge_silence(cpu_ns > 0 ? driver_thread_cpu_ns(pid) - cpu_ns : -1);
    else if (rank->state == RANK_BUSY)
        verdict_unknown("state", "look for NVRM errors in dmesg", "the driver crashed in asking");
    else
        verdict_unknown("state", "ask again", "by now it is %s", rank_state_name(rank->state));
}

void check_state(pid_t pid, bool replayed)
{
    if (process_is_frozen(pid)) {
        verdict_problem("state", "thaw its cgroup, or unpause its container",
                        "the process is frozen, and every caller would hang");
        return;
    }
    if (process_driver_thread(pid) == DRIVER_THREAD_STOPPED) {
        verdict_problem("state", "send it SIGCONT, or wait for the debugger or CRIU to let go",
                        "the process is stopped, and every caller would hang");
        return;
    }
    g_autofree char *stand_in = replayed ? find_private_file("replay", NULL) : NULL;
    g_autoptr(Helper) helper = helper_start(stand_in, NULL);
    const struct driver_facts *driver = start_driver(helper, NULL);
    if (!driver)
        verdict_unknown("state", "look for NVRM errors in dmesg", "cuInit hangs or crashes");
    else if (!driver->has_checkpoint_api)
        verdict_unknown("state", ASK_BESIDE_ITS_DRIVER, "the doctor has no driver that can ask it");
    else
        ask_and_judge(pid, helper);
}
