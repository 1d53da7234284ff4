#include "control/server/setup.h"

#include <string.h>

#include "common/driver_version.h"
#include "common/labels.h"
#include "common/setting.h"
#include "tracepoints/lttng/module.h"

/* A preload that is linked, or in /etc/ld.so.preload, has its settings and no LD_PRELOAD. */
static bool shows_our_variables(char **environment)
{
    static const char *const names[] = {"LD_PRELOAD", "CKSCOPE_SPOOL", "CKSCOPE_STORE",
                                        "CKSCOPE_BOOST", "CKSCOPE_TRACE"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_environ_getenv(environment, names[i]))
            return true;
    return false;
}

/*
 * Workers that rename themselves, as vLLM's do, overwrite their environment in /proc. So this takes
 * that of the nearest ancestor that still shows ckscope's variables.
 */
static char **find_environment(pid_t pid)
{
    struct process_stat stat;
    for (; process_stat(pid, &stat); pid = stat.parent) {
        g_auto(GStrv) environment = process_environment(pid);
        if (shows_our_variables(environment))
            return g_steal_pointer(&environment);
    }
    return NULL;
}

static bool is_on(char **environment, const char *name, bool by_default)
{
    const char *value = g_environ_getenv(environment, name);
    return setting_value_is(value, "force") || setting_value_is_on(value, by_default);
}

/*
 * The preload resolved a relative folder at its start, and the process may have changed its working
 * folder since. Then PWD still names the first one.
 */
static char *read_folder(pid_t pid, char **environment, const char *name)
{
    g_autofree char *value = g_strdup(g_environ_getenv(environment, name));
    if (!value || !*g_strstrip(value))
        return NULL;
    g_autofree char *link = g_strdup_printf("/proc/%d/cwd", pid);
    g_autofree char *current = g_file_read_link(link, NULL);
    g_autofree char *from_here = process_path(pid, value);
    const char *first = g_environ_getenv(environment, "PWD");
    bool has_moved = first && !g_file_test(from_here, G_FILE_TEST_IS_DIR);
    const char *base = has_moved ? first : current;
    return g_canonicalize_filename(value, base && g_path_is_absolute(base) ? base : "/");
}

static char *read_labels(char **environment)
{
    g_autofree char *typed = g_strdup(g_environ_getenv(environment, "CKSCOPE_LABELS") ?: "");
    struct labels labels;
    labels_parse(typed, &labels);
    labels_take(&labels, "rank");
    char text[LABELS_TEXT_MAX + 1];
    labels_format(&labels, text);
    return labels.count ? g_strdup(text) : NULL;
}

static char *read_driver(const GArray *mappings)
{
    const char *path = mappings_find(mappings, DRIVER_PREFIX);
    if (!path)
        return NULL;
    const char *version = basename(path) + strlen(DRIVER_PREFIX);
    version += *version == '.';
    return g_strndup(version, strcspn(version, " "));
}

static enum setup_sink choose_sink(const struct setup *setup)
{
    if (setup->has_loaded_lttng)
        return SETUP_LTTNG;
    if (!setup->environment)
        return SETUP_UNKNOWN_SINK;
    if (!is_on(setup->environment, "CKSCOPE_TRACE", true))
        return SETUP_NO_SINK;
    return setup->spool ? SETUP_SPOOL : SETUP_LTTNG;
}

void setup_read(pid_t pid, const GArray *mappings, struct setup *setup)
{
    *setup = (struct setup){
        .has_preload = mappings_find(mappings, PRELOAD_NAME),
        .has_loaded_lttng = mappings_find(mappings, LTTNG_MODULE_FILE),
        .driver = read_driver(mappings),
    };
    if (!setup->has_preload)
        return;
    setup->environment = find_environment(pid);
    setup->spool = read_folder(pid, setup->environment, "CKSCOPE_SPOOL");
    setup->store = read_folder(pid, setup->environment, "CKSCOPE_STORE");
    setup->labels = read_labels(setup->environment);
    setup->boosts = is_on(setup->environment, "CKSCOPE_BOOST", false);
    setup->reuses_store = is_on(setup->environment, "CKSCOPE_STORE_REUSE", false);
    setup->sink = choose_sink(setup);
    if (setup->sink != SETUP_SPOOL)
        g_clear_pointer(&setup->spool, g_free);
}

void setup_clear(struct setup *setup)
{
    g_free(setup->driver);
    g_free(setup->spool);
    g_free(setup->store);
    g_free(setup->labels);
    g_strfreev(setup->environment);
}

const char *setup_mode(const struct setup *setup)
{
    if (setup->store)
        return "store";
    return setup->boosts ? "boost" : "stock";
}
