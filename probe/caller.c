/* probe-caller: measures the link, then starts targets and takes them through their cycles. */
#include "control/driver/driver.h"
#include "probe/capacity.h"
#include "probe/cold_start.h"
#include "probe/cycle.h"
#include "probe/journal.h"
#include "probe/program.h"

static struct plan_options wanted;
static gboolean json;
static gboolean check_only;
static char *ckscope, *snapshot; /* of a cold start */

/* A name without a folder is looked up beside this program. */
static char *find_target(GError **error)
{
    const char *name = wanted.target ? wanted.target : "probe-target";
    g_autofree char *path = strchr(name, '/') ? g_strdup(name) : program_neighbour(name);
    char *program = g_find_program_in_path(path);
    if (!program)
        (void)fail(error, "the target '%s' is not an executable file", path);
    return program;
}

static bool run_shape(const struct plan *plan, const struct shape *shape, const char *program,
                      GError **error)
{
    struct rank ranks[MAX_RANKS];
    uint32_t started = 0;
    for (; started < plan->ranks; started++) {
        ranks[started] = (struct rank){.index = started};
        if (!rank_start(&ranks[started], program, shape, wanted.replay, error))
            break;
    }
    bool passed = started == plan->ranks;
    for (uint32_t i = 0; passed && i < started; i++)
        passed = rank_await_ready(&ranks[i], error);
    for (uint32_t repeat = 0; passed && repeat < plan->repeat; repeat++)
        passed = cycle_run(ranks, started, shape, repeat, repeat + 1 == plan->repeat, error);
    while (started)
        rank_stop(&ranks[--started]);
    return passed;
}

static bool run_sweep(const struct plan *plan, const struct link_rates *link, const char *program,
                      GError **error)
{
    ranks_end_with_caller();
    journal_open(plan, json);
    journal_link(link);
    bool passed = true;
    for (guint i = 0; passed && i < plan->shapes->len; i++)
        passed = run_shape(plan, plan_shape(plan, i), program, error);
    journal_close();
    return passed;
}

static bool run_cold_start(const struct plan *plan, const struct link_rates *link,
                           const char *program, GError **error)
{
    ranks_end_with_caller();
    journal_open(plan, json);
    journal_link(link);
    journal_close();
    struct plan_options options = wanted;
    options.target = (char *)program;
    return cold_start_run(plan, &options, ckscope, snapshot, error);
}

/*
 * Both steps share one CUDA context, which is slow to make. It is released before a target starts.
 */
static bool check_space_and_measure_link(const struct plan *plan, struct link_rates *link,
                                         GError **error)
{
    if (!driver_use_device(0, error))
        return false;
    bool done = capacity_check(plan, error) && (check_only || link_measure(link, error));
    driver_leave_device(0);
    return done;
}

static bool run(GError **error)
{
    g_auto(Plan) plan = {0};
    g_autofree char *program = NULL;
    struct link_rates link;
    return plan_parse(&wanted, wanted.replay, &plan, error) && (program = find_target(error)) &&
           program_open_driver(wanted.replay, error) && driver_has_checkpoint_api(error) &&
           check_space_and_measure_link(&plan, &link, error) &&
           (check_only ||
            (ckscope && snapshot ? run_cold_start : run_sweep)(&plan, &link, program, error));
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    const GOptionEntry options[] = {
        PLAN_OPTIONS(wanted),
        {"json", 0, 0, G_OPTION_ARG_NONE, &json,
         "Print the link's rates and each operation's time, as lines of JSON", NULL},
        {"check", 0, 0, G_OPTION_ARG_NONE, &check_only,
         "Only check the options, the driver and the free memory", NULL},
        {"snapshot", 0, 0, G_OPTION_ARG_FILENAME, &snapshot,
         "Make a cold start through this new folder, in the place of cycles", "DIR"},
        {"ckscope", 0, 0, G_OPTION_ARG_FILENAME, &ckscope, "The ckscope that does that", "FILE"},
        G_OPTION_ENTRY_NULL,
    };
    return program_main(argv,
                        "Checkpoints and restores targets, and checks their counter and every "
                        "byte after each cycle.",
                        options, run);
}
