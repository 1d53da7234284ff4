/* Asks every rule about every subject in its scope, and merges the answers that are alike. */
#include <string.h>

#include "analysis/findings/rule.h"
#include "common/driver_version.h"

static struct finding *finding_new(const struct rule *rule)
{
    struct finding *finding = g_new0(struct finding, 1);
    finding->id = rule->id;
    finding->severity = rule->severity;
    finding->cases = 1;
    finding->evidence = g_array_new(false, false, sizeof(struct evidence));
    finding->operations = g_ptr_array_new();
    finding->transitions = g_ptr_array_new();
    return finding;
}

static void finding_free(void *pointer)
{
    struct finding *finding = pointer;
    g_free(finding->message);
    g_free(finding->remedy);
    g_array_unref(finding->evidence);
    g_ptr_array_unref(finding->operations);
    g_ptr_array_unref(finding->transitions);
    g_free(finding);
}

static gboolean alike(const void *a, const void *b)
{
    const struct finding *one = a;
    const struct finding *other = b;
    return one->id == other->id && one->variant == other->variant;
}

/* If two findings are alike, the heavier stays, with the operations and transitions of both. */
static void merge(GPtrArray *findings, struct finding *finding)
{
    guint index;
    if (!g_ptr_array_find_with_equal_func(findings, finding, alike, &index)) {
        g_ptr_array_add(findings, finding);
        return;
    }
    struct finding *earlier = findings->pdata[index];
    g_ptr_array_extend(earlier->operations, finding->operations, NULL, NULL);
    g_ptr_array_extend(earlier->transitions, finding->transitions, NULL, NULL);
    finding->cases = ++earlier->cases;
    if (finding->weight <= earlier->weight) {
        finding_free(finding);
        return;
    }
    g_ptr_array_unref(finding->operations);
    finding->operations = g_ptr_array_ref(earlier->operations);
    g_ptr_array_unref(finding->transitions);
    finding->transitions = g_ptr_array_ref(earlier->transitions);
    findings->pdata[index] = finding;
    finding_free(earlier);
}

static const struct operation *longest(const GPtrArray *operations)
{
    const struct operation *found = NULL;
    for (guint i = 0; i < operations->len; i++) {
        const struct operation *operation = operations->pdata[i];
        if (!found || operation->duration_ns > found->duration_ns)
            found = operation;
    }
    return found;
}

/* Many rules advise one of the two, and none should leave the user to find that it stays off. */
static void warn_if_boost_would_stay_out(struct finding *finding)
{
    const char *remedy = finding->remedy ?: "";
    const char *driver = finding->worst_operation ? operation_driver(finding->worst_operation) : "";
    if ((strstr(remedy, "CKSCOPE_BOOST=1") || strstr(remedy, "CKSCOPE_STORE=")) && *driver &&
        !driver_suits_boost(driver))
        finding_advise(finding,
                       "With driver %s, boost and the store are not known to work, and stay off "
                       "unless CKSCOPE_BOOST=force.",
                       driver);
}

static void ask(const struct rule *rule, struct subject subject, GPtrArray *findings)
{
    struct finding *finding = finding_new(rule);
    if (!rule->fires(&subject, finding)) {
        finding_free(finding);
        return;
    }
    if (subject.operation)
        g_ptr_array_add(finding->operations, (void *)subject.operation);
    if (subject.transition) {
        g_ptr_array_add(finding->transitions, (void *)subject.transition);
        g_ptr_array_extend(finding->operations, subject.transition->operations, NULL, NULL);
    }
    finding->worst_transition = subject.transition;
    finding->worst_operation = subject.operation ? subject.operation : longest(finding->operations);
    warn_if_boost_would_stay_out(finding);
    merge(findings, finding);
}

static void apply(const struct rule *rule, const struct timeline *timeline,
                  const GPtrArray *rank_groups, GHashTable *settings, GHashTable *images,
                  GPtrArray *findings)
{
    if (rule->scope == SCOPE_TRACE) {
        ask(rule, (struct subject){.timeline = timeline}, findings);
    } else if (rule->scope == SCOPE_RANKS) {
        for (guint i = 0; i < rank_groups->len; i++)
            ask(rule, (struct subject){timeline, .group = rank_groups->pdata[i]}, findings);
    } else if (rule->scope == SCOPE_TRANSITION) {
        for (guint i = 0; i < timeline->transitions->len; i++)
            ask(rule, (struct subject){timeline, .transition = timeline->transitions->pdata[i]},
                findings);
    } else {
        for (guint i = 0; i < timeline->operations->len; i++) {
            const struct operation *operation = timeline->operations->pdata[i];
            if (rule->scope == SCOPE_OPERATION || operation_copied_by_driver(operation))
                ask(rule,
                    (struct subject){timeline, .operation = operation,
                                     .images = g_hash_table_lookup(images, operation),
                                     .settings = g_hash_table_lookup(settings, operation->target)},
                    findings);
        }
    }
}

static int most_important_first(const void *a, const void *b)
{
    const struct finding *one = *(struct finding *const *)a;
    const struct finding *other = *(struct finding *const *)b;
    if (one->severity != other->severity)
        return ORDER(one->severity, other->severity);
    return ORDER(other->weight, one->weight);
}

const struct rule *const rule_tables[] = {
    trace_rules, outcome_rules,    store_fault_rules, transition_rules,
    store_rules, page_fault_rules, speed_rules,       caller_rules,
    boost_rules, host_rules,       rank_rules,        custom_storage_rules,
    NULL,
};

GPtrArray *findings_derive(const struct timeline *timeline, const GPtrArray *rank_groups)
{
    g_autoptr(GHashTable) settings = settings_find(timeline);
    g_autoptr(GHashTable) images = new_images_find(timeline);
    GPtrArray *findings = g_ptr_array_new_with_free_func(finding_free);
    for (size_t i = 0; rule_tables[i]; i++)
        for (const struct rule *rule = rule_tables[i]; rule->id; rule++)
            apply(rule, timeline, rank_groups, settings, images, findings);
    g_ptr_array_sort(findings, most_important_first);
    return findings;
}

const char *severity_name(enum severity severity)
{
    return (const char *[]){"problem", "advice", "note"}[severity];
}

struct short_text describe_evidence(const struct evidence *evidence)
{
    switch (evidence->unit) {
    case UNIT_NS:
        return format_text("%s", format_duration(whole(evidence->value)).text);
    case UNIT_BYTES:
        return format_text("%s", format_bytes(whole(evidence->value)).text);
    case UNIT_RATE:
        return format_text("%s", format_rate(evidence->value).text);
    default:
        return format_number(evidence->value);
    }
}

struct short_text describe_cases(const struct finding *finding)
{
    return finding->cases > 1 ? format_text("worst of %u", finding->cases)
                              : (struct short_text){""};
}
