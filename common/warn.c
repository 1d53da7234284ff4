#include "common/warn.h"

#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/write_signals.h"

#define EARLIER_MAX 16

void warn_line(const char *format, ...)
{
    char line[512] = "ckscope: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ') /* from a setting or a path */
            line[length] = '?';
    line[length++] = '\n';

    /* A full pipe would block us, and its reader may be frozen. */
    struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&output, 1, 0) == 1 && output.revents == POLLOUT)
        write_without_signals(STDERR_FILENO, line, length);
}

static char earlier[EARLIER_MAX][256];
static atomic_uint earlier_count, told;

void warn_later(const char *format, ...)
{
    if (earlier_count == EARLIER_MAX)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(earlier[earlier_count], sizeof *earlier, format, arguments);
    va_end(arguments);
    earlier_count++;
}

const char *warn_earlier_problem(unsigned index)
{
    return index < earlier_count ? earlier[index] : NULL;
}

void warn_of_earlier_problem(void)
{
    for (unsigned next = told; next < earlier_count; next = told)
        if (atomic_compare_exchange_strong(&told, &next, next + 1))
            warn_line("%s", earlier[next]);
}

void warn_forget_earlier_problems(void)
{
    earlier_count = told = 0;
}

const char *errno_text(int error)
{
#if __GLIBC_PREREQ(2, 32)
    const char *text = strerrordesc_np(error);
#else
    const char *text = error < sys_nerr ? sys_errlist[error] : NULL;
#endif
    return text ? text : "unknown error";
}
