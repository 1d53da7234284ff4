/* A snapshot's manifest and catalog in the registry. catalog.h has their format. */
#pragma once

#include "control/registry/frame.h"
#include "control/registry/registry.h"

#define SAMPLE_BUCKETS 64

/* The least digest of each bucket. Two snapshots agree in about the share of blocks that they do.
 */
struct sample {
    uint32_t least[SAMPLE_BUCKETS];
};

void sample_add(struct sample *sample, const struct digest *block);
unsigned sample_likeness(const struct sample *one, const struct sample *other);

struct artifact {
    struct digest_text digest, catalog_digest;
    uint64_t catalog_size;
    struct sample sample;
    const char *created; /* only for a push; may be NULL */
};

/* Reads a manifest, and so learns whether the key fits. The message follows a name. */
bool artifact_parse(struct artifact *artifact, GBytes *manifest, const struct cipher *cipher,
                    GError **error);

bool artifact_get(struct artifact *artifact, const struct registry *registry, const char *reference,
                  GError **error);
struct catalog *artifact_get_catalog(const struct artifact *artifact,
                                     const struct registry *registry, const char *reference,
                                     GError **error);

/* Whether the tag has a snapshot that was made after that time. */
bool artifact_is_later(const char *tag, const char *created, bool *is_later, GError **error);

/* The blob that every manifest needs. Sending it shows whether this login may push. */
bool artifact_put_config(GError **error);

/* For a catalog whose blobs are there. Sets the artifact's digests from its sample on. */
bool artifact_put(struct artifact *artifact, const struct catalog *catalog,
                  const struct registry *registry, const char *tag, GError **error);
