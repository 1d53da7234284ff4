/* NVIDIA's cuda-checkpoint for the stand-in. Like that, it calls no public checkpoint function. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "probe/replay/libcuda.h"

static const char usage[] =
    "CUDA checkpoint and restore utility.\n"
    "Version 580.178.04-replay. It works only on processes that use ckscope's stand-in driver.\n\n"
    "  --get-state --pid PID\n"
    "  --get-restore-tid --pid PID\n"
    "  --action lock|checkpoint|restore|unlock --pid PID [--timeout MS]\n"
    "  --toggle --pid PID\n";

static const struct checkpoint_table *driver;

static int complain(const char *what, int pid, enum cuda_result result)
{
    const char *text;
    cuGetErrorString(result, &text);
    fprintf(stderr, "%s process ID %d: \"%s\"\n", what, pid, text ? text : "unknown error");
    return 1;
}

static int refuse_usage(void)
{
    fputs(usage, stderr);
    return 2;
}

static int act(int pid, const char *name, uint32_t timeout_ms)
{
    static const char *const actions[] = {"lock", "checkpoint", "restore", "unlock"};
    for (uint32_t action = 0; action < sizeof actions / sizeof *actions; action++) {
        if (strcmp(name, actions[action]) != 0)
            continue;
        char what[32];
        snprintf(what, sizeof what, "Could not %s on", name);
        enum cuda_result result = driver->act(pid, action, action == 0 ? timeout_ms : 0);
        return result ? complain(what, pid, result) : 0;
    }
    return refuse_usage();
}

static int toggle(int pid)
{
    enum cuda_result result = driver->toggle(pid);
    return result ? complain("Error toggling CUDA in", pid, result) : 0;
}

static int print_state(int pid)
{
    static const char *const states[] = {"running", "locked",        "checkpointed",
                                         "failed",  "checkpointing", "restoring"};
    enum cuda_process_state state;
    enum cuda_result result = driver->get_state(pid, &state);
    if (result)
        return complain("Error getting process state for", pid, result);
    puts(states[state]);
    return 0;
}

static int print_restore_thread(int pid)
{
    int tid;
    if (driver->get_restore_thread(pid, &tid)) {
        fprintf(stderr, "Could not find restore thread for process ID %d\n", pid);
        return 1;
    }
    printf("%d\n", tid);
    return 0;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"action", required_argument, NULL, 'a'}, {"toggle", no_argument, NULL, 'T'},
        {"get-state", no_argument, NULL, 's'},    {"get-restore-tid", no_argument, NULL, 'r'},
        {"pid", required_argument, NULL, 'p'},    {"timeout", required_argument, NULL, 't'},
        {"help", no_argument, NULL, 'h'},         {0},
    };
    const char *action = "";
    int command = 0, pid = 0;
    uint32_t timeout_ms = 0;
    for (int option; (option = getopt_long(argc, argv, "p:t:h", options, NULL)) != -1;) {
        if (option == 'h')
            return fputs(usage, stdout) < 0;
        if (option == '?')
            return refuse_usage();
        if (option == 'p')
            pid = strtol(optarg, NULL, 10);
        else if (option == 't')
            timeout_ms = strtoul(optarg, NULL, 10);
        else
            command = option;
        if (option == 'a')
            action = optarg;
    }
    if (pid <= 0 || optind < argc)
        return refuse_usage();
    if (cuInit(0) || cuGetExportTable((const void **)&driver, CHECKPOINT_TABLE_ID)) {
        fputs("Error initializing CUDA\n", stderr);
        return 1;
    }

    switch (command) {
    case 'T':
        return toggle(pid);
    case 's':
        return print_state(pid);
    case 'r':
        return print_restore_thread(pid);
    default:
        return act(pid, action, timeout_ms);
    }
}
