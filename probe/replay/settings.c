#include "probe/replay/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/units.h"

#define PREFIX "CKSCOPE_REPLAY_"
#define NV_ERR_NO_MEMORY 0x51

struct settings settings;

/* A test with a mistyped setting would pass without having tested anything. */
static _Noreturn void refuse(const char *name, const char *value)
{
    fprintf(stderr, "stand-in driver: %s cannot be '%s'; see probe/replay/README.md\n", name,
            value);
    _exit(2);
}

static uint64_t number(const char *name, uint64_t fallback, uint64_t least, uint64_t most)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return fallback;
    char *end;
    uint64_t value = strtoull(text, &end, 0);
    if ((*end && !parse_size(text, &value)) || value < least || value > most)
        refuse(name, text);
    return value;
}

/* 0 if unset, else the word's position, counted from 1. */
static int choice(const char *name, const char *const *words)
{
    const char *text = getenv(name);
    if (!text || !*text)
        return 0;
    for (int i = 0; words[i]; i++)
        if (strcmp(text, words[i]) == 0)
            return i + 1;
    refuse(name, text);
}

static const char *letters(const char *name, const char *allowed, size_t most)
{
    const char *text = getenv(name) ?: "";
    if (text[strspn(text, allowed)] || strlen(text) > most)
        refuse(name, text);
    return text;
}

__attribute__((constructor)) static void read_settings(void)
{
    static const char *const places[] = {"lock",     "checkpoint", "restore",  "unlock", "staging",
                                         "copy-out", "copy-in",    "complete", NULL};
    const char *cards = letters(PREFIX "CARDS", ".omux", MAX_DEVICES);
    settings = (struct settings){
        .fail = choice(PREFIX "FAIL", places),
        .fail_times = number(PREFIX "FAIL_TIMES", UINT64_MAX, 1, UINT32_MAX),
        .fail_status = number(PREFIX "STATUS", NV_ERR_NO_MEMORY, 1, UINT32_MAX),
        .fail_errno = number(PREFIX "ERRNO", 0, 1, 4095),
        .fail_result = number(PREFIX "RESULT", 0, 1, 999),
        .hang = choice(PREFIX "HANG", places),
        .crash = choice(PREFIX "CRASH", places),
        .ruins = number(PREFIX "RUIN", 1, 0, 1),
        .peer_file = getenv(PREFIX "PEERS"),
        .harm = choice(PREFIX "DAMAGE", (const char *[]){"byte", "counter", NULL}),
        .lock_wait_ms = number(PREFIX "LOCK_WAIT_MS", 0, 0, INT32_MAX),
        .other_protocol = choice(PREFIX "PROTOCOL", (const char *[]){"other", NULL}),
        .map_fixed = number(PREFIX "MAP_FIXED", 0, 0, 1),
        .reads_maps = number(PREFIX "READ_MAPS", 0, 0, 1),
        .buffers = number(PREFIX "BUFFERS", 1, 1, MAX_BUFFERS),
        .threads = number(PREFIX "THREADS", 1, 1, MAX_THREADS),
        .devices = number(PREFIX "DEVICES", strlen(cards) ?: 1, 0, MAX_DEVICES),
        .cards = cards,
        .host = number(PREFIX "HOST", 0, 0, UINT8_MAX),
        .context_size = number(PREFIX "CONTEXT", 8 * MIB + 512 * KIB, 0, 64 * GIB),
        .device_size = number(PREFIX "MEMORY", 80 * GIB, 1, INT64_MAX),
        .cuda_version = number(PREFIX "VERSION", 0, 1, INT32_MAX),
    };
}
