/* list_names rules|causes|metrics: the names that the build has, one a line. */
#include <stdio.h>

#include "analysis/findings/causes.h"

static void list_rules(void)
{
    for (size_t i = 0; rule_tables[i]; i++)
        for (const struct rule *rule = rule_tables[i]; rule->id; rule++)
            puts(rule->id);
}

static void list_causes(void)
{
    for (unsigned i = 0; failure_cause_name(i); i++)
        puts(failure_cause_name(i));
    for (unsigned i = 0; unfinished_cause_name(i); i++)
        puts(unfinished_cause_name(i));
}

static void list_metrics(void)
{
#define METRIC(name, type, help) puts(#name);
#include "analysis/live/metrics.def"
}

int main(int argc, char **argv)
{
    const char *kind = argc == 2 ? argv[1] : "";
    if (g_str_equal(kind, "rules"))
        list_rules();
    else if (g_str_equal(kind, "causes"))
        list_causes();
    else if (g_str_equal(kind, "metrics"))
        list_metrics();
    else
        return 2;
    return 0;
}
