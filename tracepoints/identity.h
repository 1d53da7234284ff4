/* Who this process is now. Read anew for each operation: CRIU may have moved it meanwhile. */
#pragma once

#include <stdint.h>
#include <sys/utsname.h>

#include "common/host.h"

struct identity {
    int32_t pid;
    uint64_t pid_ns;
    char command[32];
    char boot_id[BOOT_ID_SIZE];
    struct utsname system;
    int64_t clock_offset_ns;
};

void identity_read(struct identity *identity);

/* A number that differs with `salt`, and between processes of any namespace, boot or host. */
uint64_t identity_hash(const struct identity *identity, uint64_t salt);

uint64_t hash_text(uint64_t hash, const char *text);

int32_t current_tid(void);
