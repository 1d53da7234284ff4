#include "analysis/describe/describe.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define LONGEST_COMMAND 40
#define SIGNIFICANT_DIGITS 10
#define MOST_DECIMALS 30

struct short_text format_text(const char *format, ...)
{
    struct short_text result;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);

    const char *end;
    g_utf8_validate(result.text, -1, &end);
    result.text[end - result.text] = '\0';
    return result;
}

/* Not %g, which would write 1e+06. */
struct short_text format_number(double number)
{
    double whole_digits = number != 0 ? floor(log10(fabs(number))) + 1 : 1;
    int decimals = (int)CLAMP(SIGNIFICANT_DIGITS - whole_digits, 1, MOST_DECIMALS);
    struct short_text result = format_text("%.*f", decimals, number);
    char *last = result.text + strlen(result.text) - 1;
    while (*last == '0')
        *last-- = '\0';
    if (*last == '.')
        *last = '\0';
    return result;
}

struct short_text format_share(double share)
{
    if (share > 0 && share < 0.005)
        return format_text("<1%%");
    return format_text("%.0f%%", 100 * share);
}

struct short_text format_counted(uint64_t count, const char *noun)
{
    return format_text("%s %s%s", format_count(count).text, noun, count == 1 ? "" : "s");
}

struct short_text describe_process(const struct process *process)
{
    if (!*process->command)
        return format_text("pid %d", process->pid);
    return format_text("pid %d (%s%s)", process->pid,
                       format_text("%.*s", LONGEST_COMMAND, process->command).text,
                       strlen(process->command) > LONGEST_COMMAND ? "..." : "");
}

struct short_text describe_call_failure(const struct call *call)
{
    if (call->error)
        return format_text("errno %d (%s)", call->error, g_strerror(call->error));
    return format_text("%s", rm_status_label(call->status, call->driver_series).text);
}

struct short_text describe_frame(const struct frame *frame)
{
    const char *slash = strrchr(frame->module, '/');
    struct short_text place =
        format_text("%s+0x%" PRIx64, slash ? slash + 1 : frame->module, frame->offset);
    return frame->function
               ? format_text("%s (%s)", format_text("%.120s", frame->function).text, place.text)
               : place;
}

struct short_text describe_loss(const struct timeline *timeline)
{
    return format_text("%s%" PRIu64 " event%s", timeline->more_may_be_lost ? "at least " : "",
                       timeline->lost_events, timeline->lost_events == 1 ? "" : "s");
}

const char *describe_mode(enum mode mode)
{
    static const char *const modes[MODE_COUNT] = {
        [MODE_STOCK] = "",
        [MODE_BOOST] = " with boost",
        [MODE_BOOST_KEPT] = " with boost, buffer kept",
        [MODE_STORE] = " with the store",
        [MODE_CUSTOM_STORAGE] = " with custom storage",
    };
    return modes[mode];
}

struct short_text describe_replayed(const char *name)
{
    return format_text("%s was replayed on the stand-in driver. No figure in it is a GPU's.", name);
}

struct short_text describe_incomplete(const struct timeline *timeline, const char *name)
{
    return format_text("%s lost %s, so its figures are incomplete.", name,
                       describe_loss(timeline).text);
}

struct short_text describe_more_warnings(const struct timeline *timeline)
{
    return format_text("and %u more, which --json lists", timeline->warnings->len - MOST_WARNINGS);
}

char *describe_drivers(const struct timeline *timeline)
{
    g_autoptr(GPtrArray) drivers = timeline_drivers(timeline);
    g_ptr_array_add(drivers, NULL);
    g_autofree char *versions = g_strjoinv(", ", (char **)drivers->pdata);
    const char *module = timeline_other_kernel_module(timeline);
    return g_strdup_printf("driver %s%s%s", *versions ? versions : "unknown",
                           *module ? " on kernel module " : "", module);
}

struct short_text describe_link(const struct event_probe_link *link)
{
    return format_text("link measured at %s to the host, %s back", format_rate(link->to_host).text,
                       format_rate(link->to_device).text);
}

struct short_text describe_kind(enum action action, enum mode mode)
{
    return format_text("%s%s", action_name(action), describe_mode(mode));
}

const char *status_name(enum operation_status status)
{
    return (const char *[]){"ok", "failed", "unfinished"}[status];
}

struct short_text format_time(int64_t unix_ns)
{
    g_autofree char *text = local_time(unix_ns);
    return format_text("%s", text);
}
