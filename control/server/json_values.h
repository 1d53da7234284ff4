/* Values that a manifest, the record of a suspension and `status --json` write alike. */
#pragma once

#include <jansson.h>

#include "control/server/server.h"

/* A JSON string, or null for NULL. Bytes that are not UTF-8 are replaced. */
json_t *text_to_json(const char *text);
json_t *texts_to_json(char **texts);

/* An object, from labels as CKSCOPE_LABELS has them, or from NULL. */
json_t *labels_to_json(const char *text);

/* The value of "gpu_memory": null if it was not measured. */
json_t *shares_to_json(const struct rank *rank);
void shares_from_json(struct rank *rank, const json_t *shares);
