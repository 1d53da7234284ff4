#include "probe/journal.h"

#include <jansson.h>
#include <stdio.h>
#include <unistd.h>

#include "common/units.h"
#include "control/driver/driver.h"
#include "probe/program.h"
#include "probe/progress.h"
#include "tracepoints/sink.h"

static bool prints_json;
static struct progress progress;

/* A cycle's share of the bar: its bytes, and its fixed cost, which is about that of 1 GiB. */
static double weight_of(uint64_t size)
{
    return (double)size + (driver.is_stand_in ? 32 * MIB : GIB);
}

void journal_open(const struct plan *plan, bool json)
{
    g_autofree char *private_dir = program_neighbour(NULL);
    sink_configure(private_dir);
    prints_json = json;

    double total = 0;
    for (guint i = 0; i < plan->shapes->len; i++)
        total += weight_of(plan_shape(plan, i)->size) * plan->repeat;
    /* Lines on the same terminal would break the bar. */
    if (!json || !isatty(STDOUT_FILENO))
        progress_start(&progress, (uint64_t)plan->shapes->len * plan->repeat, total);
}

void journal_close(void)
{
    progress_end(&progress);
}

static void emit(struct event event)
{
    if (!sink_open(driver.version, &event.origin))
        return;
    sink_emit(&event);
    sink_close();
}

/* Takes over `fields`. */
static void print_line(const char *event, const struct event_probe_run *run, json_t *fields)
{
    json_auto_t *line = json_pack("{ss sb}", "event", event, "replayed", driver.is_stand_in);
    if (run)
        json_object_update_new(line,
                               json_pack("{si sI si si si si si}", "pid", run->target_pid, "size",
                                         (json_int_t)run->size, "allocations", run->allocations,
                                         "increments", run->increments, "repeat", run->repeat,
                                         "rank", run->rank, "ranks", run->ranks));
    json_object_update_new(line, fields);
    if (prints_json) {
        json_dumpf(line, stdout, 0);
        putchar('\n');
        fflush(stdout);
    }
}

void journal_link(const struct link_rates *link)
{
    emit((struct event){.id = EVENT_PROBE_LINK,
                        .probe_link = {link->card, link->to_host, link->to_device}});
    print_line("link", NULL,
               json_pack("{ss ss sI sI}", "card", link->card, "driver", driver.version, "to_host",
                         (json_int_t)link->to_host, "to_device", (json_int_t)link->to_device));
}

void journal_cycle_begin(const struct event_probe_run *run)
{
    emit((struct event){.id = EVENT_PROBE_RUN, .probe_run = *run});
    if (run->rank == 0)
        progress_step(&progress, weight_of(run->size), format_size(run->size).text);
}

void journal_operation(const struct event_probe_run *run, const struct timing *timing)
{
    print_line("operation", run,
               json_pack("{ss si sI sI}", "action", action_name(timing->action), "result",
                         timing->result, "start_ns", (json_int_t)timing->start_ns, "duration_ns",
                         (json_int_t)timing->duration_ns));
}

void journal_verified(const struct event_probe_run *run, uint64_t count)
{
    print_line("verified", run, json_pack("{sI}", "count", (json_int_t)count));
}
