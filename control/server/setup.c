#include "control/server/setup.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/driver_version.h"
#include "control/server/setup_guess.h"
#include "tracepoints/lttng/module.h"

static bool find_page(int memory, const struct mapping *mapping, struct setup_page *page)
{
    if (!g_str_has_prefix(basename(mapping->path), PRELOAD_NAME) || mapping->permissions[1] != 'w')
        return false;
    uint64_t end = MIN(mapping->end, mapping->start + MIB);
    for (uint64_t start = mapping->start; start < end; start += SMALL_PAGE)
        if (pread(memory, page, sizeof *page, start) == sizeof *page &&
            memcmp(page->magic, SETUP_PAGE_MAGIC, sizeof page->magic) == 0)
            return true;
    return false;
}

static bool read_page(pid_t pid, const GArray *mappings, struct setup_page *page)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/mem", pid);
    int memory = open(path, O_RDONLY | O_CLOEXEC);
    if (memory < 0)
        return false;
    bool is_found = false;
    for (guint i = 0; !is_found && i < mappings->len; i++)
        is_found = find_page(memory, &g_array_index(mappings, struct mapping, i), page);
    close(memory);
    return is_found;
}

/* The process may have written anything into its page. A text without an end counts as none. */
#define TEXT_OF(field) (memchr(field, '\0', sizeof(field)) ? (field) : "")

/* Without "..", which would lead out of the process's root. */
static char *take_folder(const char *path)
{
    return g_path_is_absolute(path) ? g_canonicalize_filename(path, "/") : NULL;
}

static char *take_labels(const char *published)
{
    g_autofree char *pieces = g_strdup(published);
    struct labels labels;
    labels_parse(pieces, &labels);
    char text[LABELS_TEXT_MAX + 1];
    labels_format(&labels, text);
    return labels.count ? g_strdup(text) : NULL;
}

static void take_variable(struct setup *setup, const char *name, const char *value)
{
    if (*value)
        setup->environment = g_environ_setenv(setup->environment, name, value, TRUE);
}

static void take_page(const struct setup_page *page, struct setup *setup)
{
    setup->sink = MIN(page->sink, SETUP_UNKNOWN_SINK);
    setup->lttng_failed = page->lttng_failed;
    if (setup->sink == SETUP_SPOOL && !(setup->spool = take_folder(TEXT_OF(page->spool))))
        setup->sink = SETUP_UNKNOWN_SINK;
    setup->environment = g_new0(char *, 1);
    take_variable(setup, "CKSCOPE_RECORDING", TEXT_OF(page->recording));
    take_variable(setup, "LTTNG_HOME", TEXT_OF(page->lttng_home));
    setup->labels = take_labels(TEXT_OF(page->labels));

    setup->boost_stays_off = page->wants_boost && page->boost_stays_off;
    setup->boosts = page->wants_boost && !page->boost_stays_off;
    setup->store = page->boost_stays_off ? NULL : take_folder(TEXT_OF(page->store));
    setup->reuses_store = page->reuses_store;
    setup->denies_io_uring = page->denies_io_uring;
    setup->holds_late_threads = page->holds_late_threads;
    setup->stops = page->stops;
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

void setup_read(pid_t pid, const GArray *mappings, struct setup *setup)
{
    *setup = (struct setup){
        .has_preload = mappings_find(mappings, PRELOAD_NAME),
        .has_loaded_lttng = mappings_find(mappings, LTTNG_MODULE_FILE),
        .driver = read_driver(mappings),
    };
    if (!setup->has_preload)
        return;
    struct setup_page page;
    if (!read_page(pid, mappings, &page))
        setup_guess(pid, setup->has_loaded_lttng, &page);
    take_page(&page, setup);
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

struct stop_counts setup_read_stops(pid_t pid)
{
    g_autoptr(GArray) mappings = process_mappings(pid);
    struct setup_page page;
    return mappings && read_page(pid, mappings, &page) ? page.stops : (struct stop_counts){0};
}
