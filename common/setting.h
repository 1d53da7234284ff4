/*
 * Settings from the environment. Spaces around a value and the letter case of a word do not matter,
 * and an empty value is none. A value that cannot be used is announced through warn_later().
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Copies the value. False, with `text` empty, if there is none or it does not fit. */
bool setting_text(const char *variable, char *text, size_t size);

/* The same for a folder, made absolute, since a daemon changes its own folder later. */
bool setting_folder(const char *variable, char *path, size_t size);

/* Announces nothing, so that another reading of the variable may follow. */
bool setting_is(const char *variable, const char *word);

/* A switch: 1, true, yes or on, and their opposites. */
bool setting_is_on(const char *variable, bool by_default);

/* The same two for a value from another process's environment, or NULL. They announce nothing. */
bool setting_value_is(const char *text, const char *word);
bool setting_value_is_on(const char *text, bool by_default);

long setting_number(const char *variable, long least, long most, long by_default);

/* Announces "VARIABLE=value is ignored: `why`". */
void setting_ignore(const char *variable, const char *why);
