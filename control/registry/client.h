/* One repository, by the OCI distribution spec. A process has one, and any thread may use it. */
#pragma once

#include "control/registry/exchange.h"
#include "control/registry/frame.h"

#define MANIFEST_TYPE "application/vnd.oci.image.manifest.v1+json"

void client_begin(const struct registry *registry, bool writes, int64_t timeout_ns);

/* A manifest that is not there fails with TRANSFER_ABSENT. One by digest is checked. */
GBytes *client_get_manifest(const char *reference, GError **error);
bool client_put_manifest(const char *tag, GBytes *manifest, GError **error);

/* The repository's last `most` tags, in the registry's order. None, if it does not list them. */
char **client_list_tags(unsigned most);

bool client_get_range(const char *digest, uint64_t from, uint64_t to, range_taker *take, void *data,
                      GError **error);
bool client_has_blob(const char *digest, bool *has, GError **error);
bool client_put_blob(const char *digest, const void *bytes, size_t size, GError **error);
