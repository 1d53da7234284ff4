/* The manifest's lists of files, for manifest.c. */
#pragma once

#include <jansson.h>

#include "control/snapshot/manifest.h"

json_t *manifest_path_to_json(const char *path);
char *manifest_path_from_json(const struct manifest *manifest, const json_t *value);

/* Adds the seal too, and so comes last. */
void manifest_add_files(const struct manifest *manifest, json_t *top);

bool manifest_is_sealed(const json_t *top);

/* Returns the key whose value is wrong, or NULL. The manifest's version and ranks are set. */
const char *manifest_read_files(struct manifest *manifest, const json_t *top);
