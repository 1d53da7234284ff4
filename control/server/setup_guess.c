#include "control/server/setup_guess.h"

#include "common/setting.h"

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
 * the environment of the nearest ancestor that still shows ckscope's variables.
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
static void read_folder(pid_t pid, char **environment, const char *name, char *folder, size_t size)
{
    g_autofree char *value = g_strdup(g_environ_getenv(environment, name));
    if (!value || !*g_strstrip(value))
        return;
    g_autofree char *link = g_strdup_printf("/proc/%d/cwd", pid);
    g_autofree char *current = g_file_read_link(link, NULL);
    g_autofree char *from_here = process_path(pid, value);
    const char *first = g_environ_getenv(environment, "PWD");
    bool has_moved = first && !g_file_test(from_here, G_FILE_TEST_IS_DIR);
    const char *base = has_moved ? first : current;
    g_autofree char *path =
        g_canonicalize_filename(value, base && g_path_is_absolute(base) ? base : "/");
    g_strlcpy(folder, path, size);
}

static void read_labels(char **environment, char text[LABELS_TEXT_MAX + 1])
{
    g_autofree char *typed = g_strdup(g_environ_getenv(environment, "CKSCOPE_LABELS") ?: "");
    struct labels labels;
    labels_parse(typed, &labels);
    labels_take(&labels, "rank");
    labels_format(&labels, text);
}

void setup_guess(pid_t pid, bool has_loaded_lttng, struct setup_page *page)
{
    g_auto(GStrv) environment = find_environment(pid);
    *page = (struct setup_page){
        .sink = SETUP_LTTNG,
        .wants_boost = is_on(environment, "CKSCOPE_BOOST", false),
        .reuses_store = is_on(environment, "CKSCOPE_STORE_REUSE", false),
    };
    read_folder(pid, environment, "CKSCOPE_SPOOL", page->spool, sizeof page->spool);
    read_folder(pid, environment, "CKSCOPE_STORE", page->store, sizeof page->store);
    read_labels(environment, page->labels);
    g_strlcpy(page->recording, g_environ_getenv(environment, "CKSCOPE_RECORDING") ?: "",
              sizeof page->recording);
    g_strlcpy(page->lttng_home, g_environ_getenv(environment, "LTTNG_HOME") ?: "",
              sizeof page->lttng_home);
    if (has_loaded_lttng)
        return;
    if (!environment)
        page->sink = SETUP_UNKNOWN_SINK;
    else if (!is_on(environment, "CKSCOPE_TRACE", true))
        page->sink = SETUP_NO_SINK;
    else if (*page->spool)
        page->sink = SETUP_SPOOL;
}
