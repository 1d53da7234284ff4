/*
 * The driver reads all of /proc/self/maps many times in an operation, through stdio, which takes
 * milliseconds in a large server. Each reading, from fopen to fclose, is traced as one call.
 */
#include <string.h>

#include "preload/base/keep_errno.h"
#include "preload/conversation/contact.h"
#include "preload/hooks/imports.h"
#include "preload/operation/call.h"
#include "preload/operation/operation.h"

#define MAPS "/proc/self/maps"

static _Thread_local FILE *maps;
static _Thread_local struct call reading;

FILE *hook_fopen(const char *path, const char *mode)
{
    KEEPING_ERRNO(contact_before_fopen(path));
    FILE *file = fopen(path, mode);
    if (file && !maps && operation_involves_thread() && strcmp(path, MAPS) == 0) {
        maps = file;
        reading = file_call_begin(CALL_READ_MAPS, fileno(file), MAPS);
    }
    return file;
}

int hook_fclose(FILE *file)
{
    if (!maps || file != maps)
        return fclose(file);
    maps = NULL;
    return file_call_end(&reading, fclose(file));
}
