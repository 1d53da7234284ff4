/* What the files that write JSON share. Each function returns a new reference. */
#pragma once

#include "analysis/describe/describe.h"
#include "analysis/render/json.h"

json_t *json_operation(const struct timeline *timeline, const struct operation *operation);
/* The keys `server` and `labels`; for an operation, also `rank` and `gpus`. */
void put_server(json_t *object, const struct named_server *server);
void put_identity(json_t *object, const struct operation *operation);

/* `labels`, and the `rank_numbers` and `gpus` of all those operations. */
void put_identity_sum(json_t *object, const struct named_server *server,
                      const GPtrArray *operations);

json_t *json_usage(const struct event_phase_end *usage);
json_t *json_store(const struct operation *operation);
json_t *json_transition(const struct transition *transition); /* without its operations */
json_t *json_transition_mode(const struct transition *transition);
json_t *json_cost_model(const struct cost_model *model);
json_t *json_prediction(const struct prediction *prediction);

/* `places` is from json_places(). Null for NULL. */
json_t *json_index(GHashTable *places, const void *item);
void json_write_history(struct json_stream *stream, GHashTable *places, const GPtrArray *histories);

/* Where the trace comes from and how far it can be trusted: `replayed`, `lost_events`, ... */
json_t *json_provenance(const struct timeline *timeline);

/* Maps each operation and transition to its index in the timeline. */
GHashTable *json_places(const struct timeline *timeline);

/* Saturates at the largest integer that jansson has. */
json_t *json_count(uint64_t count);

/* Null where the value is negative, which means unknown. */
json_t *json_known(int64_t value);
json_t *json_ratio(double value);

/* Null where the text is empty. */
json_t *json_text(const char *text);

/* An object that has its `schema`. */
static inline json_t *json_document(void)
{
    return json_pack("{si}", "schema", JSON_SCHEMA_VERSION);
}

static inline void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

/* Returns the new, empty array, which the object owns. */
static inline json_t *put_array(json_t *object, const char *key)
{
    json_t *array = json_array();
    put(object, key, array);
    return array;
}
