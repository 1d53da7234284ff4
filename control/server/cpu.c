#include "control/server/cpu.h"

/* x86 lists instructions among other flags, so this picks them out. Arm's list has no others. */
#define X86_INSTRUCTIONS                                                                           \
    "^(ss+e\\d|avx|amx|bmi|xsave(c|opt)?$|movdir|(fma4?|f16c|pni|v?aes|v?pclmulqdq|sha_ni|gfni|"   \
    "adx|"                                                                                         \
    "abm|popcnt|movbe|rdrand|rdseed|rdtscp|rdpid|rtm|cx16|clwb|clflushopt|serialize|waitpkg)$)"

char **cpu_features(void)
{
    g_autofree char *text = NULL;
    g_file_get_contents("/proc/cpuinfo", &text, NULL, NULL);
    g_autoptr(GRegex) line = g_regex_new("^(flags|Features)\\s*: (.*)", G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GRegex) instructions = g_regex_new(X86_INSTRUCTIONS, 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GStrvBuilder) features = g_strv_builder_new();
    if (g_regex_match(line, text ?: "", 0, &match)) {
        g_autofree char *key = g_match_info_fetch(match, 1);
        g_autofree char *list = g_match_info_fetch(match, 2);
        g_auto(GStrv) names = g_strsplit(list, " ", -1);
        for (char **name = names; *name; name++)
            if (g_str_equal(key, "Features") || g_regex_match(instructions, *name, 0, NULL))
                g_strv_builder_add(features, *name);
    }
    return g_strv_builder_end(features);
}

bool cpu_has_features(char **needed, GError **error)
{
    g_auto(GStrv) here = cpu_features();
    g_autoptr(GString) missing = g_string_new(NULL);
    for (; *needed; needed++)
        if (!g_strv_contains((const char **)here, *needed))
            g_string_append_printf(missing, "%s%s", missing->len ? ", " : "", *needed);
    return !missing->len ||
           fail(error,
                "this CPU lacks %s, which the server may use; restore it on the same kind of CPU, "
                "or make a new snapshot",
                missing->str);
}
