/* The events as tables, for code that treats all of them alike. */
#pragma once

#include <stddef.h>

#include "tracepoints/events.h"

enum field_type {
    FIELD_U8, /* also a flag */
    FIELD_I32,
    FIELD_U32,
    FIELD_HEX32,
    FIELD_I64,
    FIELD_U64,
    FIELD_HEX64,
    FIELD_TEXT,
    FIELD_LABEL, /* an unsigned 32-bit enum */
};

/* Lists of labels and of fields end with an entry whose name is NULL. */
struct schema_label {
    const char *name;
    uint32_t value;
};

struct schema_field {
    const char *name;
    enum field_type type;
    bool is_flag;  /* stored in a bool: only 0 and 1 may be written there */
    size_t offset; /* in struct event */
    const struct schema_label *labels;
};

struct schema_event {
    const char *name;                  /* without the provider */
    const struct schema_field *fields; /* those of the origin first */
};

const struct schema_event *schema_event(enum event_id id);

/* The size of a field that is not text, in a struct event and in a record. */
size_t schema_field_size(enum field_type type);

/* Each gives the label of a value, or "unknown" for one from a later version. */
const char *action_name(enum action action);
const char *contact_step_name(enum contact_step value);
const char *phase_kind_name(enum phase_kind kind);
const char *api_function_name(enum api_function function);
const char *boost_state_name(enum boost_state state);
const char *store_state_name(enum store_state value);
const char *store_access_name(enum store_access value);
const char *store_problem_name(enum store_problem value);
const char *transition_command_name(enum transition_command value);
const char *start_kind_name(enum start_kind value);
const char *start_cause_name(enum start_cause value);
const char *transition_status_name(enum transition_status value);
const char *call_kind_name(enum call_kind kind);

bool call_kind_is_known(uint32_t value);
