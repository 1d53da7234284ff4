/* CRIU's common refusals, as its log words them. */
#include <string.h>

#include "control/criu/criu.h"

/* The first that matches counts. In `meaning`, \1 is the pattern's first group. */
static const struct {
    const char *pattern;
    const char *meaning;
} refusals[] = {
    {"Connected TCP socket", "the server has an open TCP connection; close it first, or add "
                             "'-- --tcp-established' to keep it or '-- --tcp-close' to drop it"},
    {"In-flight connection \\(l\\)", "a client waits for the server to accept it; try again, or "
                                     "add '-- --skip-in-flight'"},
    {"Consider using --shell-job|dangling tty",
     "the server belongs to a terminal or a shell's session; start it with setsid and its streams "
     "in files, or add '-- --shell-job'"},
    {"lttng|shm-ust", "the server uses LTTng; start it with CKSCOPE_SPOOL=DIR"},
    {"--file-locks", "the server holds a file lock; add '-- --file-locks'"},
    {"--ext-unix-sk|half of stream unix connection",
     "the server has a Unix socket to a process outside its tree; close it first, or see CRIU's "
     "--external"},
    {"(?:Can't dump file|non-regular mapping).*(nvidia|\\(chr 195)",
     "a process still holds a file of the GPU, as one does that uses NVML; end its use first"},
    {"File (.*) has bad (?:size|build-ID|mode)",
     "/\\1 has changed since the snapshot; put the old one back, or make a new snapshot"},
    {"Can't open file (.*) on restore", "/\\1 is missing; put it back"},
    {"Can't fork for (\\d+): File exists", "pid \\1 is in use; end that process"},
    {"Can't bind inet socket.*Address already in use",
     "the server's port is in use; end the process that listens there"},
    {"Can't get rlimit.*not permitted", "to dump another user's process it needs CAP_SYS_RESOURCE"},
    {"needs to have the CAP_SYS_ADMIN", "it needs root"},
};

/* Not every error is fatal. The first is usually the cause, and the rest its consequences. */
static char *errors_in(const char *log)
{
    GString *errors = g_string_new(NULL);
    g_auto(GStrv) lines = g_strsplit(log, "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *error = strstr(*line, "Error (") ?: strstr(*line, "CRIU needs");
        if (error && !strstr(error, "RLIMIT_NOFILE"))
            g_string_append_printf(errors, "%s\n", error);
    }
    return g_string_free(errors, FALSE);
}

char *criu_explain(const char *log)
{
    g_autofree char *valid = g_utf8_make_valid(log ? log : "", -1);
    g_autofree char *errors = errors_in(valid);
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        g_autoptr(GRegex) regex = g_regex_new(refusals[i].pattern, 0, 0, NULL);
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(regex, errors, 0, &match))
            return g_match_info_expand_references(match, refusals[i].meaning, NULL);
    }
    if (!*errors)
        return g_strdup("it logged no error; check its options, and that 'criu check' passes");
    const char *place_ends = strstr(errors, "): "), *first = place_ends ? place_ends + 3 : errors;
    return g_strndup(first, strcspn(first, "\n"));
}
