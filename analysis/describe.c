#include "analysis/describe.h"

#include <inttypes.h>
#include <string.h>

#define LONGEST_COMMAND 40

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

const char *describe_store_place(const struct event_store *store)
{
    switch (store->access) {
    case STORE_MAPPED:
        return "on tmpfs";
    case STORE_DIRECT:
        return "on a disk, with direct I/O";
    case STORE_BUFFERED:
        return "on a disk, through the page cache";
    default:
        return "in its folder";
    }
}

struct short_text describe_store_problem(const struct event_store *store)
{
    static const char *const clauses[] = {
        [STORE_FINE] = "the cause is not known",
        [STORE_CANNOT_CREATE] = "the file could not be created",
        [STORE_NO_ROOM] = "there was no room for the file",
        [STORE_WRITE_FAILED] = "a write failed",
        [STORE_NO_MEMORY] = "the store could not get memory for its own work",
        [STORE_MISSING] = "the file is missing",
        [STORE_UNREADABLE] = "the file cannot be read",
        [STORE_SHORT] = "the file is cut short",
        [STORE_OTHER_CHECKPOINT] = "the file is of another checkpoint",
        [STORE_DAMAGED_INDEX] = "the file's index is damaged",
        [STORE_DAMAGED_DATA] = "a chunk failed its hash",
        [STORE_UNREADABLE_DATA] = "a chunk could not be read",
        [STORE_LOST] = "neither the file nor memory took all of the bytes",
    };
    const char *clause = clauses[store->problem < G_N_ELEMENTS(clauses) ? store->problem : 0];
    return store->error ? format_text("%s (%s)", clause, g_strerror(store->error))
                        : format_text("%s", clause);
}

char *describe_store_file(const struct event_store *file)
{
    GString *line = g_string_new(file->path);
    if (file->access != STORE_NOT_OPENED)
        g_string_append_printf(line, "; %s", describe_store_place(file));
    if (file->problem != STORE_FINE)
        g_string_append_printf(line, "; %s", describe_store_problem(file).text);
    if (file->reused)
        g_string_append_printf(line, "; reused");
    const struct {
        uint64_t bytes;
        const char *fate;
    } amounts[] = {
        {file->written_bytes, "written"},    {file->read_bytes, "read"},
        {file->zero_bytes, "of zeros"},      {file->memory_bytes, "in memory"},
        {file->huge_bytes, "in huge pages"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(amounts); i++)
        if (amounts[i].bytes)
            g_string_append_printf(line, "; %s %s", format_bytes(amounts[i].bytes).text,
                                   amounts[i].fate);
    g_string_append_printf(line, "; %s to open, %s to close",
                           format_duration(whole(file->open_ns)).text,
                           format_duration(whole(file->close_ns)).text);
    if (file->wait_ns)
        g_string_append_printf(line, "; waited %s for %s",
                               format_duration(whole(file->wait_ns)).text,
                               store_is_on_disk(file) ? "the disk" : "pages");
    return g_string_free(line, false);
}

struct short_text describe_server(const struct transition *transition)
{
    return transition->target.pid ? describe_process(&transition->target) : format_text("a server");
}

struct short_text describe_stage(const struct transition *transition, const struct stage *sum)
{
    if (!sum->bytes)
        return (struct short_text){""};
    const struct stage *stopped_in = transition_stopped_in(transition);
    if (stopped_in && g_str_equal(stopped_in->name, sum->name))
        return format_text("%s", format_bytes(sum->bytes).text); /* they may not all have moved */
    bool restores = g_str_equal(sum->name, STAGE_GPU_RESTORE);
    double copy_rate = 0;
    if (restores || g_str_equal(sum->name, STAGE_GPU_CHECKPOINT))
        copy_rate = transition_copy_rate(transition, restores ? ACTION_RESTORE : ACTION_CHECKPOINT);
    if (copy_rate <= 0)
        return format_text("%s at %s", format_bytes(sum->bytes).text,
                           format_rate(rate_of(sum->bytes, sum->duration_ns)).text);

    const struct event_store *store = transition_first_copy(transition)->store;
    const char *place = restores ? " from the store" : " to the store";
    return format_text("%s%s; the copy ran at %s", format_bytes(sum->bytes).text,
                       store && store->state == STORE_STORED ? place : "",
                       format_rate(copy_rate).text);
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
