/* CRIU's common refusals, as its log words them. */
#include <string.h>
#include <sys/wait.h>

#include "control/criu/criu.h"

/* The first pattern that matches counts. In `meaning`, \1 is the pattern's first group. */
static const struct {
    const char *pattern;
    const char *meaning;
} refusals[] = {
    {"External socket is used|in-flight socket|Can't create link remap|\\brecv failed",
     CRIU_OVERTAKEN},
    {"Connected TCP socket",
     "the server has an open TCP connection; add '-- --tcp-close' to drop it"},
    {"Unable too? cut",
     "a socket of the server has been renamed; have it bind that under its final one"},
    {"Found slave peer|dangling tty|ctty inheritance",
     "the server has a terminal open besides its standard streams; have it close that"},
    {"lttng|shm-ust", "the server uses LTTng; start it with CKSCOPE_SPOOL=DIR"},
    {"Can't dump file (\\d+) of that type \\[\\d+\\] \\((.*)\\)",
     "the server's fd \\1 (\\2) is of a kind that CRIU cannot save; have it close that"},
    {"File (.*) has bad (?:size|build-ID|mode)",
     "/\\1 has changed since the snapshot; put the old one back, or make a new snapshot"},
    {"Can't open file (.*) on restore: No such file", "/\\1 is missing; put it back"},
    {"Can't fork for (\\d+): File exists", "pid \\1 is in use; end that process"},
    {"Can't bind .*Address already in use",
     "the server's port is in use; end the process that listens there"},
    {"CPU .*(?:mismatch|unsupported|not match)|FPU feature required",
     "this CPU keeps other state than the server's did; restore it on the same kind of CPU, or "
     "make a new snapshot"},
    {"epoll: Can't add event .*Operation not permitted",
     "the server polls a standard stream, which a file or /dev/null does not allow; give this "
     "command a pipe there"},
    {"No space left on device", "the snapshot's file system is full; make room"},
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

char *criu_explain(const char *log, int status)
{
    if (WIFSIGNALED(status))
        return g_strdup_printf("it was ended by signal %d (%s); try again", WTERMSIG(status),
                               g_strsignal(WTERMSIG(status)));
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
    return g_strdup_printf("ckscope does not know the cause, of which CRIU says \"%.*s\"; its log "
                           "may say more",
                           (int)strcspn(first, "\n"), first);
}
