#include "analysis/live/registry.h"

#include <string.h>

#define PREFIX "ckscope_"

/* A server's label gets this before a name that is ours, or that Prometheus keeps for itself. */
#define RENAMED "label_"
static const char *const OWN_LABELS[] = {"action", "cause", "command", "direction", "gpus",
                                         "le",     "phase", "problem", "quantile",  "rank",
                                         "result", "stage", "state",   "status",    NULL};

static const double BOUNDS[] = {0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 0.75, 1,  1.5, 2,  3,
                                5,     7.5,   10,    15,  20,   30,  45,   60, 120, 300};
#define BUCKETS (G_N_ELEMENTS(BOUNDS) + 1)

struct time_series {
    const struct metric *metric;
    char *labels;       /* each after a comma */
    double value;       /* of a histogram, its sum */
    uint64_t buckets[]; /* of a histogram; each has those before it too */
};

struct samples {
    char *labels;
    GTree *series;
    uint64_t last_use;
    double left_out; /* stands in for a series past the limit */
};

struct registry {
    GTree *servers; /* by their labels */
    uint64_t uses;
    uint64_t forgotten;
};

static int compare_series(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    const struct time_series *left = a, *right = b;
    return strcmp(left->metric->name, right->metric->name) ?: strcmp(left->labels, right->labels);
}

static int compare_texts(const void *a, const void *b, G_GNUC_UNUSED void *context)
{
    return strcmp(a, b);
}

static void series_free(void *item)
{
    g_free(((struct time_series *)item)->labels);
    g_free(item);
}

static void samples_free(void *item)
{
    struct samples *samples = item;
    g_tree_unref(samples->series);
    g_free(samples->labels);
    g_free(samples);
}

struct registry *registry_new(void)
{
    struct registry *registry = g_new0(struct registry, 1);
    registry->servers = g_tree_new_full(compare_texts, NULL, NULL, samples_free);
    return registry;
}

void registry_free(struct registry *registry)
{
    g_tree_unref(registry->servers);
    g_free(registry);
}

#define FOR_EACH_NODE(node, tree)                                                                  \
    for (GTreeNode * (node) = g_tree_node_first(tree); (node); (node) = g_tree_node_next(node))

static void append_label(GString *text, const char *prefix, const char *name, const char *value)
{
    g_string_append_printf(text, ",%s%s=\"", prefix, name);
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            g_string_append_c(text, '\\');
        g_string_append_c(text, *value == '\n' ? 'n' : *value);
    }
    g_string_append_c(text, '"');
}

static bool is_reserved(const char *name)
{
    return g_strv_contains(OWN_LABELS, name) || g_str_has_prefix(name, "__") ||
           g_str_has_prefix(name, RENAMED);
}

static void forget_idlest(struct registry *registry)
{
    const struct samples *idlest = NULL;
    FOR_EACH_NODE(node, registry->servers)
    {
        const struct samples *samples = g_tree_node_value(node);
        if (*samples->labels && (!idlest || samples->last_use < idlest->last_use))
            idlest = samples;
    }
    if (idlest)
        registry->forgotten += g_tree_remove(registry->servers, idlest->labels);
}

struct samples *registry_server(struct registry *registry, const struct labels *labels)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; labels && i < labels->count; i++) {
        const struct server_label *label = &labels->items[i];
        append_label(text, is_reserved(label->name) ? RENAMED : "", label->name, label->value);
    }
    struct samples *samples = g_tree_lookup(registry->servers, text->str);
    if (!samples) {
        /* The samples without labels are never forgotten, and are not counted. */
        int named = g_tree_nnodes(registry->servers) - !!g_tree_lookup(registry->servers, "");
        if (text->len && named >= REGISTRY_SERVERS_MAX)
            forget_idlest(registry);
        samples = g_new0(struct samples, 1);
        samples->labels = g_strdup(text->str);
        samples->series = g_tree_new_full(compare_series, NULL, series_free, NULL);
        g_tree_insert(registry->servers, samples->labels, samples);
    }
    samples->last_use = ++registry->uses;
    return samples;
}

static struct time_series *find_series(struct samples *samples, const struct metric *metric,
                                       const char *const *with)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (; with && *with; with += 2)
        append_label(text, "", with[0], with[1]);
    struct time_series *series = g_tree_lookup(
        samples->series, &(struct time_series){.metric = metric, .labels = text->str});
    if (series || g_tree_nnodes(samples->series) >= REGISTRY_SERIES_MAX)
        return series;

    size_t buckets = metric->type == METRIC_HISTOGRAM ? BUCKETS : 0;
    series = g_malloc0(sizeof *series + buckets * sizeof *series->buckets);
    series->metric = metric;
    series->labels = g_strdup(text->str);
    g_tree_insert(samples->series, series, series);
    return series;
}

double *samples_value(struct samples *samples, const struct metric *metric, const char *const *with)
{
    struct time_series *series = find_series(samples, metric, with);
    return series ? &series->value : &samples->left_out;
}

void samples_observe(struct samples *samples, const struct metric *metric, const char *const *with,
                     double seconds)
{
    struct time_series *series = find_series(samples, metric, with);
    if (!series)
        return;
    series->value += seconds;
    for (size_t i = 0; i < BUCKETS; i++)
        series->buckets[i] += i == BUCKETS - 1 || seconds <= BOUNDS[i];
}

void samples_reset(struct samples *samples, const struct metric *metric)
{
    GTreeNode *node =
        g_tree_lower_bound(samples->series, &(struct time_series){.metric = metric, .labels = ""});
    for (; node; node = g_tree_node_next(node)) {
        struct time_series *series = g_tree_node_value(node);
        if (series->metric != metric)
            break;
        series->value = 0;
    }
}

void registry_reset(struct registry *registry, const struct metric *metric)
{
    FOR_EACH_NODE(node, registry->servers)
    samples_reset(g_tree_node_value(node), metric);
}

uint64_t registry_forgotten_servers(const struct registry *registry)
{
    return registry->forgotten;
}

static void write_sample(GString *text, const struct metric *metric, const char *suffix,
                         const char *labels, double value)
{
    g_string_append_printf(text, PREFIX "%s%s", metric->name, suffix);
    if (*labels)
        g_string_append_printf(text, "{%s}", labels + 1);
    /* Whole numbers in full, and the rest without the noise of binary fractions. */
    g_string_append_printf(text, value >= 1e15 ? " %.0f\n" : " %.15g\n", value);
}

static void write_series(GString *text, const struct samples *samples,
                         const struct time_series *series)
{
    const struct metric *metric = series->metric;
    g_autofree char *labels = g_strconcat(series->labels, samples->labels, NULL);
    if (metric->type != METRIC_HISTOGRAM) {
        write_sample(text, metric, "", labels, series->value);
        return;
    }
    for (size_t i = 0; i < BUCKETS; i++) {
        g_autofree char *bounded = i < BUCKETS - 1
                                       ? g_strdup_printf("%s,le=\"%g\"", labels, BOUNDS[i])
                                       : g_strdup_printf("%s,le=\"+Inf\"", labels);
        write_sample(text, metric, "_bucket", bounded, series->buckets[i]);
    }
    write_sample(text, metric, "_sum", labels, series->value);
    write_sample(text, metric, "_count", labels, series->buckets[BUCKETS - 1]);
}

/* The format wants all series of a metric together. */
static GString *section_of(GTree *sections, const struct metric *metric)
{
    static const char *const types[] = {"counter", "gauge", "histogram"};
    GString *section = g_tree_lookup(sections, metric->name);
    if (!section) {
        section = g_string_new(NULL);
        g_string_printf(section, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", metric->name,
                        metric->help, metric->name, types[metric->type]);
        g_tree_insert(sections, (void *)metric->name, section);
    }
    return section;
}

void registry_write(const struct registry *registry, GString *text)
{
    g_autoptr(GTree) sections = g_tree_new_with_data(compare_texts, NULL);
    FOR_EACH_NODE(server, registry->servers)
    {
        const struct samples *samples = g_tree_node_value(server);
        FOR_EACH_NODE(node, samples->series)
        {
            const struct time_series *series = g_tree_node_value(node);
            write_series(section_of(sections, series->metric), samples, series);
        }
    }
    FOR_EACH_NODE(node, sections)
    {
        g_autoptr(GString) section = g_tree_node_value(node);
        g_string_append_len(text, section->str, (gssize)section->len);
    }
}
