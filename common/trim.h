#pragma once

#include <string.h>

struct trimmed {
    const char *text; /* not ended by a zero byte */
    size_t length;
};

/* The text without the spaces around it. Not isspace(), which follows the host's locale. */
static inline struct trimmed trimmed(const char *text)
{
    static const char spaces[] = " \t\r\n";
    text += strspn(text, spaces);
    size_t length = strlen(text);
    while (length && strchr(spaces, text[length - 1]))
        length--;
    return (struct trimmed){text, length};
}
