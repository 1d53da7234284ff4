#include "analysis/render/output.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/timeline/spill.h"
#include "analysis/tracecompass/tracecompass.h"
#include "tracepoints/spool_format.h"

static const char *unfinished_file;

static bool fail_to_write(const char *name, GError **error)
{
    return fail(error, "cannot write %s: %s", name, g_strerror(errno));
}

bool output_flush(FILE *stream, const char *name, GError **error)
{
    return (fflush(stream) == 0 && !ferror(stream)) || fail_to_write(name, error);
}

bool output_finish(FILE *stream, const char *name, const struct report *report, GError **error)
{
    return output_flush(stream, name, error) && spill_check(report->timeline, error);
}

static bool is_ctf_folder(const char *folder)
{
    g_autofree char *metadata = g_build_filename(folder, "metadata", NULL);
    return g_file_test(metadata, G_FILE_TEST_IS_REGULAR);
}

/* A new file counts too: readers take it for a spool by its name, or for a stream by its place. */
static bool belongs_to_trace(const char *path)
{
    g_autofree char *resolved = realpath(path, NULL);
    const char *file = resolved ? resolved : path;
    g_autofree char *folder = g_path_get_dirname(file);
    g_autofree char *parent = g_build_filename(folder, "..", NULL);
    return g_str_has_suffix(file, SPOOL_SUFFIX) || g_str_equal(basename(file), TRACECOMPASS_FILE) ||
           is_ctf_folder(folder) || (g_str_has_suffix(file, ".idx") && is_ctf_folder(parent));
}

bool output_write(const char *path, renderer *render, const struct report *report, GError **error)
{
    if (g_str_equal(path, "-")) {
        render(stdout, report);
        return output_finish(stdout, "the output", report, error);
    }
    if (belongs_to_trace(path))
        return fail(error, "writing %s would damage a trace; choose another place", path);
    /* A hard link may lead to a trace's file, so it is replaced and not written through. */
    struct stat old;
    if (lstat(path, &old) == 0 && S_ISREG(old.st_mode) && old.st_nlink > 1)
        unlink(path);
    FILE *stream = fopen(path, "we");
    if (!stream)
        return fail(error, "cannot write %s: %s; name another file", path, g_strerror(errno));

    /* A device or a link is not ours to remove. */
    struct stat opened;
    unfinished_file = lstat(path, &opened) == 0 && S_ISREG(opened.st_mode) ? path : NULL;
    render(stream, report);
    bool written = output_finish(stream, path, report, error);
    if (fclose(stream) != 0 && written)
        written = fail_to_write(path, error);
    if (!written)
        output_abandon();
    unfinished_file = NULL;
    return written;
}

void output_abandon(void)
{
    if (unfinished_file)
        unlink(unfinished_file);
}

static void do_nothing(G_GNUC_UNUSED int signal)
{
}

/* A handler, since a program that we start would inherit SIG_IGN. */
void output_survive_size_limit(void)
{
    signal(SIGXFSZ, do_nothing);
}
