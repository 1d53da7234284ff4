/* Small files of /proc and /sys, read without stdio, which allocates and locks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads as much as fits, as a string without its last newline. On failure the string is empty. */
__attribute__((format(printf, 3, 4))) bool sysfile_read(char *text, size_t size,
                                                        const char *path_format, ...);

/* The id that a link such as /proc/self/ns/pid names, or 0. */
uint64_t sysfile_namespace(const char *path);

/* The number that `text` starts with, or -1 ("max", for one). */
int64_t sysfile_number(const char *text);

/* The number that follows `key` at the start of a line, or -1. */
int64_t sysfile_field(const char *text, const char *key);

#define STAT_SIZE 1024

/* The fields of /proc/PID/stat, as proc_pid_stat(5) numbers them. */
enum stat_field {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_SESSION = 6,
    STAT_FLAGS = 9,
    STAT_START_TIME = 22,
    STAT_EXIT_CODE = 52,
};

/* The text from that field on, or "" if there is no such field. */
const char *sysfile_stat_field(const char *stat, enum stat_field wanted);

/* The line after the one that `line` is in, or NULL. */
const char *sysfile_next_line(const char *line);
