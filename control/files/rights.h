/* Acting on files as another process could, so that root does nothing for it that it could not. */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/error.h"

struct rights {
    uid_t uid;
    gid_t gid;
    GArray *groups; /* gid_t */
    uint64_t capabilities;
};

/* The new rights have no supplementary groups. */
struct rights *rights_new(uid_t uid, gid_t gid, uint64_t capabilities);
void rights_free(struct rights *rights);
bool rights_equal(const struct rights *a, const struct rights *b);

/* Whether this process has that CAP_ number in effect. */
bool have_capability(int capability);

/* Gives the calling thread those rights, or with NULL our own again. errno stays as it is. */
void rights_assume(const struct rights *rights);

/* Whether the rights allow `access` (R_OK, W_OK) to the file of `fd`, which may be O_PATH. */
bool rights_allow(const struct rights *rights, int fd, int access);

/* Whether the folder, or one above it, is closed to those rights. */
bool rights_forbid_entry(const struct rights *rights, const char *folder);

/* The value of `expression`, and its errno, when evaluated with those rights. */
#define AS_USER(rights, expression)                                                                \
    ({                                                                                             \
        rights_assume(rights);                                                                     \
        __auto_type value_as_user = (expression);                                                  \
        rights_assume(NULL);                                                                       \
        value_as_user;                                                                             \
    })
