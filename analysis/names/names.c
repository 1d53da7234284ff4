#include "analysis/names/names.h"

#include <stdarg.h>
#include <stdio.h>

#include "analysis/names/tables.h"

#define RM_STATUS_INSERTED 0x8b
#define SERIES_THAT_INSERTED 595

static const struct name process_states[] = {
    {0, "running"},       {1, "locked"},    {2, "checkpointed"}, {3, "failed"},
    {4, "checkpointing"}, {5, "restoring"}, {0, NULL},
};

static const char *look_up(const struct name *table, uint32_t number)
{
    while (table->text && table->number != number)
        table++;
    return table->text;
}

static const struct name *subjects_of(enum call_kind kind)
{
    switch (kind) {
    case CALL_RM_ALLOC:
    case CALL_RM_ALLOC_MEMORY:
        return rm_classes;
    case CALL_RM_CONTROL:
        return rm_controls;
    case CALL_RM_VID_HEAP_CONTROL:
        return rm_heap_functions;
    default:
        return NULL;
    }
}

const char *cuda_result_name(int32_t result)
{
    return look_up(cuda_results, result);
}

const char *process_state_name(int32_t state)
{
    return look_up(process_states, state);
}

/* 595 put a new status at 0x8b, and moved the one that was there up. */
const char *rm_status_name(uint32_t status, unsigned driver_series)
{
    if (status == RM_STATUS_INSERTED && driver_series < SERIES_THAT_INSERTED)
        return driver_series ? look_up(rm_statuses, status + 1) : NULL;
    return look_up(rm_statuses, status);
}

/* A subject of 0 is also what an undecoded call has, so it names nothing. */
static const char *call_subject_name(enum call_kind kind, uint32_t subject)
{
    const struct name *subjects = subjects_of(kind);
    return subjects && subject ? look_up(subjects, subject) : NULL;
}

__attribute__((format(printf, 1, 2))) static struct label format_label(const char *format, ...)
{
    struct label label;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label.text, sizeof label.text, format, arguments);
    va_end(arguments);
    return label;
}

struct label cuda_result_label(int32_t result)
{
    const char *name = cuda_result_name(result);
    return name ? format_label("%s (%d)", name, result) : format_label("CUresult %d", result);
}

struct label rm_status_label(uint32_t status, unsigned driver_series)
{
    const char *name = rm_status_name(status, driver_series);
    return name ? format_label("%s (0x%x)", name, status) : format_label("status 0x%x", status);
}

struct label call_label(enum call_kind kind, uint32_t subject)
{
    struct label call = call_kind_is_known(kind) ? format_label("%s", call_kind_name(kind))
                                                 : format_label("call 0x%x", kind);
    if (!subject)
        return call;
    const char *subject_name = call_subject_name(kind, subject);
    return subject_name ? format_label("%s %s (0x%x)", call.text, subject_name, subject)
                        : format_label("%s 0x%x", call.text, subject);
}
