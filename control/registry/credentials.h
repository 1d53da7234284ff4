/* What Docker and Podman keep for a registry: a login, and certificates. */
#pragma once

#include "control/registry/registry.h"

struct credentials {
    char *user, *password; /* both or neither */
    char *identity_token;  /* for OAuth's refresh, in their place; or NULL */
    char *source;          /* for messages; NULL if none were found */
};

/* Replaces what was found before. To find none is no failure. */
bool credentials_find(const struct registry *registry, int64_t timeout_ns,
                      struct credentials *found, GError **error);

/* Paths, each of which may be NULL. */
struct certificates {
    char *authorities;    /* one file with those of certs.d and of SSL_CERT_FILE */
    char *systems_folder; /* without it, the system's authorities are in that file too */
    char *own, *own_key;
};

/* The last two are where libcurl has the system's authorities, or NULL. */
struct certificates certificates_find(const struct registry *registry, const char *systems_file,
                                      const char *systems_folder);

/* The host that answers for the name: Docker Hub has several. */
const char *registry_endpoint(const struct registry *registry);
