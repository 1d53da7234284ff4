#include "control/snapshot/restored_tree.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/clock.h"
#include "control/server/process_end.h"

/* A killed process frees its memory first, but one that hangs in the driver never ends. */
#define REAPING_TIME (30 * NS_PER_S)

/* One child's end may wait for another's: the init of a pid namespace ends last. */
#define TIME_FOR_ONE_CHILD (100 * NS_PER_MS)

struct restored_tree *restored_tree_expect(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1L);
    struct restored_tree *tree = g_new0(struct restored_tree, 1);
    tree->earlier = process_tree(getpid());
    return tree;
}

static bool is_among(const GArray *processes, pid_t pid)
{
    for (guint i = 0; i < processes->len; i++)
        if (g_array_index(processes, struct process_stat, i).pid == pid)
            return true;
    return false;
}

/*
 * Kills only our own children, whose pids cannot pass to strangers. Their children become ours in
 * turn. Returns whether there was any, after a wait for one that has not ended yet.
 */
static bool end_new_children(const struct restored_tree *tree)
{
    bool has_any = false;
    pid_t dying = 0;
    g_autoptr(GArray) below = process_tree(getpid());
    for (guint i = 0; i < below->len; i++) {
        const struct process_stat *process = &g_array_index(below, struct process_stat, i);
        if (process->parent != getpid() || is_among(tree->earlier, process->pid))
            continue;
        kill(process->pid, SIGKILL);
        if (waitpid(process->pid, NULL, WNOHANG | __WALL) == 0)
            dying = process->pid;
        has_any = true;
    }
    if (dying)
        sleep_until_end(dying, -1, monotonic_ns() + TIME_FOR_ONE_CHILD);
    return has_any;
}

bool restored_tree_end(struct restored_tree *tree)
{
    bool had_any = false;
    int64_t deadline = monotonic_ns() + REAPING_TIME;
    while (end_new_children(tree) && monotonic_ns() < deadline)
        had_any = true;
    return had_any;
}

void restored_tree_free(struct restored_tree *tree)
{
    g_array_unref(tree->earlier);
    g_free(tree);
}
