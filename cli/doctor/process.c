#include "cli/doctor/checks.h"
#include "cli/doctor/verdict.h"
#include "common/driver_version.h"

static void name_process(const struct process_stat *process, pid_t id)
{
    if (id == process->pid)
        verdict_ok("process", "%d (%s)", id, process->name);
    else
        verdict_warning("process", "name the process, as top without -H shows it",
                        "%d is a thread of %d (%s), which the lines below are about", id,
                        process->pid, process->name);
}

void check_process(pid_t id)
{
    struct process_stat process;
    pid_t pid = process_status_number(id, "Tgid:");
    if (!process_stat(pid, &process) || !process_is_alive(pid)) {
        verdict_problem("process", "'ckscope report' shows whether that was in an operation",
                        "%d has ended", id);
        return;
    }
    g_autoptr(GArray) mappings = process_mappings(pid);
    if (!mappings) {
        verdict_problem("process", "run the doctor as its user or as root",
                        "%d cannot be read, so its preload and its state are unknown", pid);
        return;
    }
    name_process(&process, id);

    struct setup setup;
    setup_read(pid, mappings, &setup);
    check_preload(&process, mappings, &setup);
    if (process_driver_thread(pid))
        check_state(pid, setup.driver && g_str_has_suffix(setup.driver, REPLAY_SUFFIX));
    else
        explain_other_holder(&process, &setup);
    setup_clear(&setup);
}
