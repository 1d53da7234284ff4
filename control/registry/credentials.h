/* What Docker and Podman keep for a registry: a login, and certificates. */
#pragma once

#include "control/registry/registry.h"

struct credentials {
    char *user, *password; /* both or neither */
    char *identity_token;  /* for OAuth's refresh, in their place; or NULL */
    char *source;          /* for messages; NULL if none were found */
};

/* Replaces what was found before. To find none is no failure. */
bool credentials_find(const struct registry *registry, struct credentials *found, GError **error);

/* The first file with that ending in the host's folder of certs.d, or NULL. */
char *credentials_find_certificate(const struct registry *registry, const char *ending);

/* The host that answers for the name: Docker Hub has several. */
const char *registry_endpoint(const struct registry *registry);
