/* The timeline as one table: a row for each operation, caller, phase and call. */
#include <inttypes.h>
#include <string.h>

#include "analysis/describe/describe.h"
#include "analysis/render/output.h"
#include "analysis/render/screen.h"

static const char header[] =
    "level,operation,action,phase,name,host,pid,command,tid,start_ns,"
    "duration_ns,bytes,status,error,path,replayed,lost_events,labels,rank,gpus\n";

/* A row starts as a copy of the one for the level above it. */
struct row {
    const struct timeline *timeline;
    const char *level;
    int operation; /* -1 in the rows of a transition */
    const char *action;
    const char *phase;
    const char *name;
    bool name_is_text; /* from the trace, and so needs quoting */
    const struct process *process;
    int32_t tid;
    int64_t start_ns;
    int64_t duration_ns;
    const uint64_t *bytes; /* NULL if not known */
    enum operation_status status;
    const char *error;
    const char *path;
    const struct process *target; /* whose labels and rank the row has */
    const char *gpus;
};

static bool starts_like_formula(const char *cell)
{
    char first = cell[strspn(cell, " \"")];
    return first && strchr("=+-@", first);
}

/*
 * Spreadsheets run a cell that starts like a formula, quoted or not; an apostrophe stops them. One
 * that splits on semicolons starts a cell after each, whatever our quotes say.
 */
static void write_quoted(FILE *stream, const char *text)
{
    if (text && *text) {
        g_autofree char *safe = printable(text, true);
        fputc('"', stream);
        for (const char *at = safe; *at; at++) {
            if ((at == safe || at[-1] == ';') && starts_like_formula(at))
                fputc('\'', stream);
            if (*at == '"')
                fputc('"', stream);
            fputc(*at, stream);
        }
        fputc('"', stream);
    }
}

static void write_text(FILE *stream, const char *text)
{
    write_quoted(stream, text);
    fputc(',', stream);
}

static void write_row(FILE *stream, const struct row *row)
{
    fprintf(stream, "%s,", row->level);
    if (row->operation >= 0)
        fprintf(stream, "%d", row->operation);
    fprintf(stream, ",%s,%s,", row->action, row->phase);
    if (row->name_is_text)
        write_text(stream, row->name);
    else
        fprintf(stream, "%s,", row->name);
    write_text(stream, row->process->host);
    fprintf(stream, "%d,", row->process->pid);
    write_text(stream, row->process->command);
    fprintf(stream, "%d,%" PRId64 ",%" PRId64 ",", row->tid, row->start_ns, row->duration_ns);
    if (row->bytes)
        fprintf(stream, "%" PRIu64, *row->bytes);
    fprintf(stream, ",%s,", status_name(row->status));
    write_text(stream, row->error);
    write_text(stream, row->path);
    fprintf(stream, "%s,%" PRIu64 ",", row->timeline->replayed ? "true" : "false",
            row->timeline->lost_events);
    write_text(stream, row->target->labels);
    if (row->target->rank >= 0)
        fprintf(stream, "%d", row->target->rank);
    fputc(',', stream);
    write_quoted(stream, row->gpus);
    fputc('\n', stream);
}

static void write_caller(FILE *stream, struct row row, const struct operation *operation)
{
    const struct caller *caller = operation->caller;
    row.level = "caller";
    row.name = caller->function ? caller->function : "request";
    row.process = caller->process;
    row.tid = caller->tid;
    row.start_ns = caller->start_ns;
    row.duration_ns = caller->duration_ns;
    row.bytes = NULL;
    row.status = caller_status(operation);
    if (row.status != OPERATION_FAILED)
        row.error = NULL;
    write_row(stream, &row);
}

static void write_call(FILE *stream, struct row row, const struct call *call)
{
    struct label name = call_label(call->kind, call->subject);
    bool failed = call_failed(call);
    struct short_text failure = failed ? describe_call_failure(call) : (struct short_text){""};
    row.level = "call";
    row.name = name.text;
    row.tid = call->tid;
    row.start_ns = call->start_ns;
    row.duration_ns = call->duration_ns;
    row.bytes = &call->bytes;
    row.status = !call->finished ? OPERATION_UNFINISHED : failed ? OPERATION_FAILED : OPERATION_OK;
    row.error = failure.text;
    row.path = call->path;
    write_row(stream, &row);
}

/* Each phase is followed by the calls that began in it. */
static void write_phases(FILE *stream, struct row row, const struct operation *operation)
{
    g_autoptr(GArray) calls = operation_calls(operation);
    guint next_call = 0;
    row.level = "phase";
    row.error = NULL;
    for (guint i = 0; i < operation->phases->len; i++) {
        const struct phase *phase = &g_array_index(operation->phases, struct phase, i);
        bool last = i + 1 == operation->phases->len;
        row.phase = row.name = phase_kind_name(phase->kind);
        row.start_ns = phase->start_ns;
        row.duration_ns = phase->duration_ns;
        row.bytes = &phase->bytes;
        row.status = last ? operation->status : OPERATION_OK;
        write_row(stream, &row);

        for (; next_call < calls->len; next_call++) {
            const struct call *call = &g_array_index(calls, struct call, next_call);
            if (!last && call->start_ns >= phase->start_ns + phase->duration_ns)
                break;
            write_call(stream, row, call);
        }
    }
}

static void write_store_file(FILE *stream, struct row row, const struct event_store *file)
{
    uint64_t bytes = file->written_bytes + file->read_bytes;
    bool fine = file->problem == STORE_FINE;
    row.level = "store";
    row.name = store_state_name(file->state);
    row.duration_ns = whole((double)file->open_ns + file->wait_ns + file->close_ns);
    row.bytes = &bytes;
    row.status = fine ? OPERATION_OK : OPERATION_FAILED;
    row.error = fine ? NULL : store_problem_name(file->problem);
    row.path = file->path;
    write_row(stream, &row);
}

static void write_transition(FILE *stream, const struct timeline *timeline,
                             const struct transition *transition)
{
    struct process server = transition->target;
    server.host = transition->process->host;
    uint64_t bytes = transition_bytes(transition);
    struct row row = {
        .timeline = timeline,
        .level = "transition",
        .operation = -1,
        .action = transition_command_name(transition->command),
        .phase = "",
        .name = transition_command_name(transition->command),
        .process = &server,
        .start_ns = transition->start_ns,
        .duration_ns = transition->duration_ns,
        .bytes = &bytes,
        .status = transition->status,
        .error = transition->cause,
        .target = &server,
    };
    write_row(stream, &row);

    row.level = "stage";
    row.name_is_text = true;
    row.error = NULL;
    for (guint i = 0; i < transition->stages->len; i++) {
        const struct stage *stage = &g_array_index(transition->stages, struct stage, i);
        row.name = stage->name;
        row.start_ns = stage->start_ns;
        row.duration_ns = stage->duration_ns;
        row.bytes = &stage->bytes;
        row.status = stage == transition_stopped_in(transition) ? transition->status : OPERATION_OK;
        write_row(stream, &row);
    }
}

void csv_export(FILE *stream, const struct report *report)
{
    fputs(header, stream);
    for (guint i = 0; i < report->timeline->transitions->len; i++)
        write_transition(stream, report->timeline, report->timeline->transitions->pdata[i]);
    for (guint i = 0; i < report->timeline->operations->len; i++) {
        const struct operation *operation = report->timeline->operations->pdata[i];
        struct label result = cuda_result_label(operation->result);
        struct row row = {
            .timeline = report->timeline,
            .level = "operation",
            .operation = i,
            .action = action_name(operation->action),
            .phase = "",
            .name = action_name(operation->action),
            .process = operation->target,
            .tid = operation->tid,
            .start_ns = operation->start_ns,
            .duration_ns = operation->duration_ns,
            .bytes = operation_bytes_known(operation) ? &operation->bytes : NULL,
            .status = operation->status,
            .error = operation->status == OPERATION_FAILED ? result.text : NULL,
            .target = operation->target,
            .gpus = operation->gpus,
        };
        write_row(stream, &row);
        if (operation->caller)
            write_caller(stream, row, operation);
        for (guint j = 0; j < operation->store_files->len; j++)
            write_store_file(stream, row,
                             &g_array_index(operation->store_files, struct event_store, j));
        write_phases(stream, row, operation);
    }
}
