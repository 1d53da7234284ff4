#include "probe/progress.h"

#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/clock.h"

#define BAR_WIDTH 24
#define ERASE_LINE "\r\033[K"

bool progress_has_terminal(void)
{
    return isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

void progress_start(struct progress *progress, uint64_t steps, double total_weight)
{
    *progress = (struct progress){
        .is_shown = progress_has_terminal(),
        .steps = steps,
        .total = total_weight,
        .start_ns = monotonic_ns(),
    };
}

/* A line that wraps could not be erased. */
static int usable_columns(void)
{
    struct winsize terminal;
    bool is_known = ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 0;
    return (is_known ? terminal.ws_col : 80) - 1;
}

void progress_show_line(const char *line)
{
    fprintf(stderr, ERASE_LINE "%.*s\r", usable_columns(), line);
}

void progress_step(struct progress *progress, double weight, const char *label)
{
    if (!progress->is_shown)
        return;
    double share = progress->done / progress->total;
    progress->done += weight;

    g_autoptr(GString) line = g_string_new("[");
    for (int i = 0; i < BAR_WIDTH; i++)
        g_string_append_c(line, i + 1 <= share * BAR_WIDTH ? '#' : '.');
    g_string_append_printf(line, "] cycle %" PRIu64 " of %" PRIu64 ", %s", ++progress->step,
                           progress->steps, label);
    if (share > 0) {
        double spent_s = (double)(monotonic_ns() - progress->start_ns) / NS_PER_S;
        g_string_append_printf(line, ", about %.0f s left", spent_s * (1 - share) / share + 0.5);
    }
    progress_show_line(line->str);
}

void progress_end(struct progress *progress)
{
    if (progress->is_shown)
        fputs(ERASE_LINE, stderr);
    progress->is_shown = false;
}
