/* The helpers with which a rule fills in its finding. */
#include "analysis/findings/rule.h"

#define LARGE_SHARE 0.25

static void add_sentence(char **text, const char *format, va_list arguments) G_GNUC_PRINTF(2, 0);
static void add_sentence(char **text, const char *format, va_list arguments)
{
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    g_autofree char *before = *text;
    *text = before ? g_strjoin(" ", before, sentence, NULL) : g_steal_pointer(&sentence);
}

void finding_say(struct finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_sentence(&finding->message, format, arguments);
    va_end(arguments);
}

void finding_advise(struct finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_sentence(&finding->remedy, format, arguments);
    va_end(arguments);
}

void finding_cite(struct finding *finding, const char *name, enum unit unit, double value)
{
    struct evidence evidence = {name, unit, value};
    g_array_append_val(finding->evidence, evidence);
}

void finding_stake(struct finding *finding, const char *name, int64_t ns,
                   const struct operation *operation)
{
    finding_cite(finding, name, UNIT_NS, ns);
    finding_cite(finding, "duration_ns", UNIT_NS, operation->duration_ns);
    finding->weight = ns;
}

void finding_stake_whole(struct finding *finding, const struct operation *operation)
{
    finding_cite(finding, "duration_ns", UNIT_NS, operation->duration_ns);
    finding->weight = operation->duration_ns;
}

bool finding_large_part(struct finding *finding, const struct operation *operation,
                        const char *part, const char *evidence, int64_t ns)
{
    double share = share_of(ns, operation->duration_ns);
    if (share < LARGE_SHARE)
        return false;
    finding_say(finding, "%s takes %s, %s of the %s.", part, format_duration(ns).text,
                format_share(share).text, action_name(operation->action));
    finding_stake(finding, evidence, ns, operation);
    return true;
}
