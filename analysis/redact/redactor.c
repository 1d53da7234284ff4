#include "analysis/redact/redactor.h"

#include "analysis/assemble/steps.h"
#include "analysis/redact/rules.h"
#include "analysis/source/record.h"
#include "common/driver_version.h"

#define FIRST_PID 100 /* a pid of 1 would suggest an init */

#define DEVICE_NODE "(?<=^/dev/)nvidia(ctl|-uvm|-uvm-tools|[0-9]{1,3})$"
#define PUBLIC_MODULE "(?<=^|/)(libcuda|libc|libckscope)\\.so(\\.[0-9]{1,3}){0,3}$"

/* What stands round the number in a text's stand-in. */
static const struct form {
    const char *prefix;
    int digits;
} forms[RULE_COUNT] = {
    [HOST] = {"host-", 1},
    [BOOT] = {"boot-", 1},
    [COMMAND] = {"command-", 1},
    [LABELS] = {"server=", 1},
    [GPU] = {"GPU-00000000-0000-0000-0000-", 12},
    [PATH] = {"path-", 1},
    [MODULE] = {"module-", 1},
    [STAGE] = {"stage-", 1},
    [MESSAGE] = {"redacted message ", 1},
};

struct redactor {
    GHashTable *numbers[RULE_COUNT]; /* of the values met so far, from 1 on */
    GHashTable *texts[RULE_COUNT];   /* their stand-ins */
    unsigned texts_replaced[RULE_COUNT];
    GRegex *device_node, *public_module;
    uint64_t op_base;
    bool has_clock;
    uint64_t first_clock;
};

struct redactor *redactor_new(void)
{
    struct redactor *redactor = g_new0(struct redactor, 1);
    for (int rule = 0; rule < RULE_COUNT; rule++) {
        redactor->numbers[rule] = g_hash_table_new(NULL, NULL);
        redactor->texts[rule] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    }
    GRegexCompileFlags flags = G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY;
    redactor->device_node = g_regex_new(DEVICE_NODE, flags, 0, NULL);
    redactor->public_module = g_regex_new(PUBLIC_MODULE, flags, 0, NULL);
    redactor->op_base = (uint64_t)g_random_int() << 32;
    return redactor;
}

void redactor_free(struct redactor *redactor)
{
    for (int rule = 0; rule < RULE_COUNT; rule++) {
        g_hash_table_unref(redactor->numbers[rule]);
        g_hash_table_unref(redactor->texts[rule]);
    }
    g_regex_unref(redactor->device_node);
    g_regex_unref(redactor->public_module);
    g_free(redactor);
}

static uint64_t renumber(GHashTable *numbers, uint64_t value)
{
    void *key = GSIZE_TO_POINTER(value);
    if (!g_hash_table_contains(numbers, key))
        g_hash_table_insert(numbers, key, GUINT_TO_POINTER(g_hash_table_size(numbers) + 1));
    return GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
}

static uint64_t redact_pid(struct redactor *redactor, uint64_t pid)
{
    return (int32_t)pid > 0 ? FIRST_PID + renumber(redactor->numbers[PID], pid) : pid;
}

static uint64_t redact_number(struct redactor *redactor, enum redaction_rule rule, uint64_t value,
                              const struct event *event)
{
    switch (rule) {
    case PID:
        return redact_pid(redactor, value);
    case API_VALUE:
        return event->api_end.function == API_GET_STATE ? value : redact_pid(redactor, value);
    case OP:
        return redactor->op_base + renumber(redactor->numbers[OP], value);
    case CLOCK:
        if (!redactor->has_clock)
            redactor->first_clock = value;
        redactor->has_clock = true;
        return value - redactor->first_clock;
    default: /* 0 is none, and all ones a failed mmap */
        return value && value != UINT64_MAX ? renumber(redactor->numbers[ID], value) : value;
    }
}

static char *first_match(const GRegex *regex, const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 0) : NULL;
}

static char *bare_version(const char *text)
{
    return g_strdup_printf("%.*s%s", (int)strspn(text, "0123456789."), text,
                           g_str_has_suffix(text, REPLAY_SUFFIX) ? REPLAY_SUFFIX : "");
}

/* What is the same on every host tells nothing of this one. NULL for anything else. */
static char *public_part(const struct redactor *redactor, enum redaction_rule rule,
                         const char *text)
{
    if (rule == WORD)
        return g_strdup(text);
    if (rule == VERSION)
        return bare_version(text);
    if (rule == PATH)
        return first_match(redactor->device_node, text);
    if (rule == MODULE)
        return first_match(redactor->public_module, text);
    return rule == STAGE && marks_know_name(text) ? g_strdup(text) : NULL;
}

static const char *redact_text(struct redactor *redactor, enum redaction_rule rule,
                               const char *text)
{
    const struct form *form = &forms[rule];
    if (rule == DROP || !*text)
        return "";
    GHashTable *texts = redactor->texts[rule];
    char *stand_in = g_hash_table_lookup(texts, text);
    if (!stand_in) {
        stand_in = public_part(redactor, rule, text)
                       ?: g_strdup_printf("%s%0*u", form->prefix, form->digits,
                                          ++redactor->texts_replaced[rule]);
        g_hash_table_insert(texts, g_strdup(text), stand_in);
    }
    return stand_in;
}

void redactor_edit(void *context, struct event *event)
{
    struct redactor *redactor = context;
    const enum redaction_rule *rule = redaction_rules(event->id);
    for (const struct schema_field *field = schema_event(event->id)->fields; field->name;
         field++, rule++) {
        if (*rule == KEEP)
            continue;
        if (field->type == FIELD_TEXT) {
            event_set_text(event, field, redact_text(redactor, *rule, event_text(event, field)));
        } else {
            uint64_t value = 0;
            memcpy(&value, (char *)event + field->offset, schema_field_size(field->type));
            event_set_number(event, field, redact_number(redactor, *rule, value, event));
        }
    }
}
