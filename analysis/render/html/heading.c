/* The top of the page: what was traced, and every reason not to trust the trace. */
#include "analysis/render/html/page.h"

#define MOST_NAMES 3
#define MOST_SERVERS 8

/* The object's keys serve as a set, which keeps the order of first use. */
static void add_name(json_t *names, const char *name)
{
    if (*name)
        put(names, name, json_null());
}

/* "a, b and c", or "5 hosts". */
static char *join_names(json_t *names, size_t most, const char *plural)
{
    size_t left = json_object_size(names);
    if (left > most)
        return g_strdup_printf("%zu %s", left, plural);
    GString *text = g_string_new(NULL);
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at)) {
        left--;
        g_string_append(text, json_object_iter_key(at));
        g_string_append(text, left > 1 ? ", " : left ? " and " : "");
    }
    return g_string_free(text, false);
}

static char *title_of(json_t *doings, const char *whose)
{
    g_autofree char *what = join_names(doings, SIZE_MAX, "");
    what[0] = g_ascii_toupper(what[0]);
    return g_strdup_printf("%s of %s", what, whose);
}

static char *transitions_title(const GPtrArray *transitions)
{
    json_auto_t *commands = json_object();
    json_auto_t *servers = json_object();
    for (guint i = 0; i < transitions->len; i++) {
        const struct transition *transition = transitions->pdata[i];
        add_name(commands, transition_command_name(transition->command));
        add_name(servers, describe_server(transition).text);
    }
    g_autofree char *whose = join_names(servers, 1, "servers");
    return title_of(commands, whose);
}

static bool any_copies(const GPtrArray *operations)
{
    for (guint i = 0; i < operations->len; i++)
        if (action_copies(((struct operation *)operations->pdata[i])->action))
            return true;
    return false;
}

/* Where there is a checkpoint or a restore, the title is about those alone. */
static char *operations_title(const struct page *page)
{
    const GPtrArray *operations = page->report->timeline->operations;
    bool only_copies = any_copies(operations);
    json_auto_t *actions = json_object();
    json_auto_t *targets = json_object();
    json_auto_t *commands = json_object();
    for (guint i = 0; i < operations->len; i++) {
        const struct operation *operation = operations->pdata[i];
        if (only_copies && !action_copies(operation->action))
            continue;
        add_name(actions, action_name(operation->action));
        add_name(targets, target_title(page, operation));
        add_name(commands, operation->target->command);
    }
    g_autofree char *processes = join_names(targets, 1, "processes");
    g_autofree char *programs = join_names(commands, MOST_NAMES, "programs");
    g_autofree char *whose = json_object_size(targets) > 1 && *programs
                                 ? g_strdup_printf("%s (%s)", processes, programs)
                                 : g_strdup(processes);
    return title_of(actions, whose);
}

static json_t *origin(const struct timeline *timeline)
{
    json_auto_t *hosts = json_object();
    for (guint i = 0; i < timeline->processes->len; i++)
        add_name(hosts, ((struct process *)timeline->processes->pdata[i])->host);
    g_autofree char *where = join_names(hosts, MOST_NAMES, "hosts");
    g_autofree char *drivers = describe_drivers(timeline);

    json_t *parts = json_array();
    append_text(parts, timeline->link ? timeline->link->card : "");
    append_text(parts, drivers);
    append_text(parts, timeline->link ? describe_link(timeline->link).text : "");
    append_text(parts, where);
    append_text(parts, format_time(timeline->origin_unix_ns).text);
    return parts;
}

static json_t *servers(const struct timeline *timeline)
{
    g_autoptr(GPtrArray) lists = operations_by_labels(timeline);
    json_t *lines = json_array();
    for (guint i = 0; i < MIN(lists->len, MOST_SERVERS); i++) {
        g_autofree char *line = describe_identities(lists->pdata[i]);
        append_text(lines, line);
    }
    if (lists->len > MOST_SERVERS)
        json_array_append_new(
            lines,
            json_sprintf("and %s", format_counted(lists->len - MOST_SERVERS, "more server").text));
    return lines;
}

static void add_banner(json_t *banners, enum severity severity, const char *heading,
                       const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    json_array_append_new(banners, json_pack("[sss]", severity_name(severity), heading, valid));
}

json_t *page_heading(const struct page *page)
{
    const struct timeline *timeline = page->report->timeline;
    g_autofree char *title = timeline->transitions->len ? transitions_title(timeline->transitions)
                                                        : operations_title(page);
    json_t *object = json_object();
    put(object, "title", json_sprintf("%s%s", timeline->replayed ? "Replayed: " : "", title));
    put(object, "origin", origin(timeline));
    put(object, "servers", servers(timeline));

    json_t *banners = put_array(object, "banners");
    if (timeline->lost_events)
        add_banner(banners, SEVERITY_PROBLEM, "Lost events",
                   describe_incomplete(timeline, "This trace").text);
    if (timeline->replayed)
        add_banner(banners, SEVERITY_ADVICE, "Replayed", describe_replayed("This trace").text);
    for (guint i = 0; i < MIN(timeline->warnings->len, MOST_WARNINGS); i++)
        add_banner(banners, SEVERITY_ADVICE, "Warning", timeline->warnings->pdata[i]);
    if (timeline->warnings->len > MOST_WARNINGS)
        add_banner(banners, SEVERITY_ADVICE, "Warning", describe_more_warnings(timeline).text);
    return object;
}
