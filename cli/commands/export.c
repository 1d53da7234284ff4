#include <errno.h>
#include <stdlib.h>

#include "analysis/describe/describe.h"
#include "analysis/redact/redactor.h"
#include "analysis/render/output.h"
#include "analysis/source/ctf/export.h"
#include "analysis/source/files.h"
#include "analysis/tracecompass/tracecompass.h"
#include "cli/options/command.h"
#include "cli/options/values.h"
#include "cli/process/say.h"
#include "cli/record/folders.h"

#define FORMAT_CHOICES "perfetto|csv|ctf"
enum format {
    FORMAT_PERFETTO,
    FORMAT_CSV,
    FORMAT_CTF,
};

static char *format_name;
static char *output;
static gboolean redacts;

static void say_warnings(const GPtrArray *warnings)
{
    for (guint i = 0; i < warnings->len; i++)
        say("warning: %s", (const char *)warnings->pdata[i]);
}

static bool write_ctf(const char *folder, const char *destination, GError **error)
{
    g_autoptr(Redactor) redactor = redacts ? redactor_new() : NULL;
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    struct ctf_export_options options = {warnings, redacts ? redactor_edit : NULL, redactor};
    if (!export_ctf(folder, destination, &options, error))
        return false;
    say_warnings(warnings);
    return true;
}

/*
 * Writes a redacted trace and loads that, so that no name can reach any format, even in a warning.
 */
static struct report *load_redacted(const char *folder, GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_autofree char *scratch = g_dir_make_tmp("ckscope-redacted-XXXXXX", &problem);
    if (!scratch) {
        (void)fail(error, "%s; set TMPDIR to a folder with room for the trace", problem->message);
        return NULL;
    }
    struct report *report =
        write_ctf(folder, scratch, &problem) ? report_load(scratch, LOAD_CALLS, &problem) : NULL;
    remove_flat_folder(scratch);
    if (!report) {
        g_autoptr(GString) message = g_string_new(problem->message);
        g_autofree char *copy = g_strconcat("trace in ", scratch, NULL);
        g_autofree char *original = g_strconcat("trace in ", folder, NULL);
        g_string_replace(message, copy, original, 1);
        (void)fail(error, "%s", message->str);
    }
    return report;
}

static bool export_file(const char *folder, renderer *render, GError **error)
{
    g_autoptr(Report) report =
        redacts ? load_redacted(folder, error) : report_load(folder, LOAD_CALLS, error);
    if (!report)
        return false;
    say_warnings(report->timeline->warnings);
    if (report->timeline->lost_events)
        say("warning: the trace lost %s", describe_loss(report->timeline).text);
    return output_write(output, render, report, error);
}

static bool is_empty_folder(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    return folder && !g_dir_read_name(folder);
}

/* Where `path` will be, once the folders that are missing have been made. */
static char *resolve(const char *path)
{
    char *real = realpath(path, NULL);
    if (real)
        return real;
    g_autofree char *parent = g_path_get_dirname(path);
    if (g_str_equal(parent, path))
        return g_strdup(path);

    g_autofree char *base = resolve(parent);
    /* Of "a/b/", GLib's dirname is "a/b". */
    g_autofree char *name = g_str_has_suffix(path, "/") ? g_strdup(".") : g_path_get_basename(path);
    g_autofree char *whole = g_canonicalize_filename(name, g_path_is_absolute(base) ? base : NULL);
    return realpath(whole, NULL) ?: g_steal_pointer(&whole);
}

static bool lies_within(const char *inner, const char *folder)
{
    g_autofree char *outer = realpath(folder, NULL);
    g_autofree char *inner_slash = g_strconcat(inner, "/", NULL);
    g_autofree char *outer_slash = g_strconcat(outer, "/", NULL);
    return outer && g_str_has_prefix(inner_slash, outer_slash);
}

/* The trace gets a folder of its own, because readers take any file in it for a stream. */
static bool export_folder(const char *folder, GError **error)
{
    if (g_str_equal(output, "-"))
        return fail_usage(error, "CTF is a folder; name a new one with -o");
    g_autofree char *place = resolve(output);
    if (g_file_test(place, G_FILE_TEST_EXISTS) && !is_empty_folder(place))
        return fail(error, "%s already exists; name a new or empty folder", output);
    if (lies_within(place, folder))
        return fail(error,
                    "%s is inside the trace, which would then have each event twice; "
                    "choose another place",
                    output);

    g_autoptr(GPtrArray) made = new_folders_make(output);
    if (!made)
        return fail(error, "cannot create %s: %s", output, g_strerror(errno));

    g_autofree char *trace = g_build_filename(output, "ctf", NULL);
    if (!write_ctf(folder, trace, error)) {
        new_folders_take_back(made);
        return false;
    }
    return tracecompass_write(output, error);
}

static bool run_export(char **folders, GError **error)
{
    int format;
    if (!format_name)
        return fail_usage(error, "name a format: --format " FORMAT_CHOICES);
    if (!parse_choice("--format", FORMAT_CHOICES, format_name, &format, error))
        return false;
    if (!output)
        return fail_usage(error, "say where to write: -o PATH");
    if (format == FORMAT_CTF)
        return export_folder(folders[0], error);
    return export_file(folders[0], format == FORMAT_CSV ? csv_export : perfetto_export, error);
}

static const GOptionEntry options[] = {
    {"format", 0, 0, G_OPTION_ARG_STRING, &format_name, "What to write", FORMAT_CHOICES},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "The file to write, or - for standard output. For ctf, a new or empty folder", "PATH"},
    {"redact", 0, 0, G_OPTION_ARG_NONE, &redacts,
     "Leave out host names, ids, paths, commands and labels, and keep every figure", NULL},
    G_OPTION_ENTRY_NULL,
};

static const struct example examples[] = {
    {"ckscope export trace --format perfetto -o trace.json", "Make a file for ui.perfetto.dev"},
    {"ckscope export trace --format csv -o calls.csv", "Make a table of every phase and call"},
    {"ckscope export spool --format ctf -o converted", "Make a spool readable for Trace Compass"},
    {"ckscope export spool --format ctf --redact -o public", "Make a trace for a bug report"},
    {0},
};

const struct command export_command = {
    .name = "export",
    .summary = "Convert a trace for Perfetto, a spreadsheet or Trace Compass",
    .description = "perfetto has slices, counters and flows from caller to target. csv has a row "
                   "for each transition, stage, operation, caller, phase, call and store file. ctf "
                   "is one CTF 1.8 trace, with "
                   "the analysis for Trace Compass beside it.",
    .operands = "DIR",
    .reads_traces = true,
    .options = options,
    .examples = examples,
    .run = run_export,
};
