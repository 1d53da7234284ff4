#include "analysis/source/census.h"

#include "analysis/source/files.h"
#include "analysis/source/record.h"

/* The smallest operation in a spool: a `process` event, a begin and an end. */
#define LEAST_OPERATION_BYTES 200

bool census_count(struct census *census, unsigned event_id, GError **error)
{
    census->targets += event_id == EVENT_OPERATION_BEGIN;
    census->callers += event_id == EVENT_REQUEST_BEGIN;
    census->others += event_id == EVENT_TRANSITION_BEGIN || event_id == EVENT_MARK;
    census->calls += event_id == EVENT_IOCTL_BEGIN || event_id == EVENT_MAPPING_BEGIN ||
                     event_id == EVENT_FILE_BEGIN || event_id == EVENT_COPY_BEGIN ||
                     event_id == EVENT_COPY_RUN;
    if (MAX(MAX(census->targets, census->callers), census->others) > MOST_OPERATIONS)
        return fail(error,
                    "there are more than %d operations to read, which is the limit; report on "
                    "less of a spool with --last or --since, or name a folder with fewer files",
                    MOST_OPERATIONS);
    if (census->keeps_calls && census->calls > MOST_KEPT_CALLS)
        return fail(error,
                    "there are more than %d calls to export, which is the limit; name a folder "
                    "with fewer files, or record with CKSCOPE_DETAIL=summary",
                    MOST_KEPT_CALLS);
    return true;
}

/* Damage only ends the count: spool_read() reports it later. */
bool census_count_file(struct census *census, const char *path, uint64_t offset, GError **error)
{
    g_autoptr(FILE) file = fopen_regular(path, NULL);
    if (!file || fseeko(file, (off_t)MAX(offset, sizeof(struct spool_header)), SEEK_SET) != 0)
        return true;
    for (union record_buffer buffer; record_read(file, &buffer) == RECORD_READ;)
        if (!census_count(census, buffer.record.head.id, error))
            return false;
    return true;
}

bool census_is_needed(uint64_t bytes)
{
    return bytes > (uint64_t)MOST_OPERATIONS * LEAST_OPERATION_BYTES;
}
