#include "common/setting.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "common/trim.h"
#include "common/warn.h"

#define SHOWN_MAX 60

static const char *const on_words[] = {"1", "true", "yes", "on", NULL};
static const char *const off_words[] = {"0", "false", "no", "off", NULL};

static struct trimmed value_of(const char *variable)
{
    return trimmed(secure_getenv(variable) ?: "");
}

void setting_ignore(const char *variable, const char *why)
{
    struct trimmed value = value_of(variable);
    bool is_cut = value.length > SHOWN_MAX;
    warn_later("%s=%.*s%s is ignored: %s", variable, is_cut ? SHOWN_MAX : (int)value.length,
               value.text, is_cut ? "..." : "", why);
}

/* Puts the value after the first `start` bytes of `text`. */
static bool copy_value(const char *variable, char *text, size_t start, size_t size)
{
    struct trimmed value = value_of(variable);
    bool fits = start + value.length < size;
    if (!fits)
        setting_ignore(variable, "it is too long");
    if (!fits || !value.length) {
        *text = '\0';
        return false;
    }
    *(char *)mempcpy(text + start, value.text, value.length) = '\0';
    return true;
}

bool setting_text(const char *variable, char *text, size_t size)
{
    return copy_value(variable, text, 0, size);
}

bool setting_folder(const char *variable, char *path, size_t size)
{
    struct trimmed value = value_of(variable);
    if (!value.length || *value.text == '/')
        return setting_text(variable, path, size);
    if (!getcwd(path, size)) {
        setting_ignore(variable, "the current folder has no usable name; give an absolute path");
        *path = '\0';
        return false;
    }
    size_t start = strlen(path);
    if (path[start - 1] != '/')
        path[start++] = '/';
    return copy_value(variable, path, start, size);
}

bool setting_value_is(const char *text, const char *word)
{
    struct trimmed value = trimmed(text ?: "");
    return value.length == strlen(word) && strncasecmp(value.text, word, value.length) == 0;
}

bool setting_is(const char *variable, const char *word)
{
    return setting_value_is(secure_getenv(variable), word);
}

static bool is_one_of(const char *text, const char *const *words)
{
    for (; *words; words++)
        if (setting_value_is(text, *words))
            return true;
    return false;
}

bool setting_value_is_on(const char *text, bool by_default)
{
    return by_default ? !is_one_of(text, off_words) : is_one_of(text, on_words);
}

bool setting_is_on(const char *variable, bool by_default)
{
    const char *text = secure_getenv(variable);
    if (value_of(variable).length && !is_one_of(text, on_words) && !is_one_of(text, off_words))
        setting_ignore(variable, "set it to 1 or 0");
    return setting_value_is_on(text, by_default);
}

long setting_number(const char *variable, long least, long most, long by_default)
{
    struct trimmed value = value_of(variable);
    if (!value.length)
        return by_default;
    char *end;
    long number = strtol(value.text, &end, 10);
    if (end == value.text + value.length && number >= least && number <= most)
        return number;
    char why[80];
    snprintf(why, sizeof why, "set it to a number from %ld to %ld", least, most);
    setting_ignore(variable, why);
    return by_default;
}
