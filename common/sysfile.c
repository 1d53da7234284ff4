#include "common/sysfile.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool sysfile_read(char *text, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    /* System calls, since libc's wrappers are cancellation points that other preloads may wrap. */
    size_t length = 0;
    long fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0) {
        long got;
        while ((got = syscall(SYS_read, fd, text + length, size - 1 - length)) > 0)
            length += got;
        syscall(SYS_close, fd);
    }
    if (length && text[length - 1] == '\n')
        length--;
    text[length] = '\0';
    return length > 0;
}

/* The link's text, since gVisor before mid-2025 has another inode behind it for each process. */
uint64_t sysfile_namespace(const char *path)
{
    char link[64] = "";
    const char *bracket = readlink(path, link, sizeof link - 1) > 0 ? strchr(link, '[') : NULL;
    return bracket ? strtoull(bracket + 1, NULL, 10) : 0;
}

int64_t sysfile_number(const char *text)
{
    char *end;
    int64_t number = strtoll(text, &end, 10);
    return end == text ? -1 : number;
}

const char *sysfile_next_line(const char *line)
{
    const char *newline = strchr(line, '\n');
    return newline ? newline + 1 : NULL;
}

int64_t sysfile_field(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = text; line; line = sysfile_next_line(line))
        if (strncmp(line, key, length) == 0)
            return sysfile_number(line + length);
    return -1;
}

/* Field 2 is the name in brackets, and may itself hold spaces and brackets. */
const char *sysfile_stat_field(const char *stat, enum stat_field wanted)
{
    const char *before = strrchr(stat, ')');
    for (unsigned number = 2; before && number < wanted; number++)
        before = strchr(before + 1, ' ');
    return before ? before + 1 : "";
}
