/* A place in a registry, and how to reach it. */
#pragma once

#include <stdint.h>

#include "common/error.h"

#define REGISTRY_SCHEME "oci://"
#define DIGEST_PREFIX "sha256:"
#define TAG_PATTERN "[a-zA-Z0-9_][a-zA-Z0-9._-]{0,127}"

struct registry {
    char *host; /* with its port, if one was given */
    char *repository;
    char *reference;    /* a tag or a digest; NULL if the address has neither */
    GBytes *key;        /* NULL for snapshots that are not encrypted */
    bool is_plain_http; /* the user has asked for no TLS */
};

/* Whether the text starts with the scheme, and so is no folder. */
bool registry_is_named_by(const char *text);

bool registry_parse_address(struct registry *registry, const char *text, GError **error);
bool registry_read_key(struct registry *registry, const char *path, GError **error);
void registry_clear(struct registry *registry);

/* "oci://HOST/REPOSITORY", with `reference` unless that is NULL. */
char *registry_address(const struct registry *registry, const char *reference);

static inline bool reference_is_digest(const char *reference)
{
    return g_str_has_prefix(reference, DIGEST_PREFIX);
}
