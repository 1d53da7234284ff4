#include "analysis/render/json_objects.h"

static json_t *json_store_file(const struct event_store *file)
{
    json_t *object = json_object();
    put(object, "path", json_text(file->path));
    put(object, "state", json_string(store_state_name(file->state)));
    put(object, "problem",
        json_text(file->problem == STORE_FINE ? NULL : store_problem_name(file->problem)));
    put(object, "errno", json_integer(file->error));
    put(object, "access",
        json_text(file->access == STORE_NOT_OPENED ? NULL : store_access_name(file->access)));
    put(object, "reused", json_boolean(file->reused));
    put(object, "bytes", json_count(file->bytes));
    put(object, "written_bytes", json_count(file->written_bytes));
    put(object, "read_bytes", json_count(file->read_bytes));
    put(object, "zero_bytes", json_count(file->zero_bytes));
    put(object, "memory_bytes", json_count(file->memory_bytes));
    put(object, "huge_bytes", json_count(file->huge_bytes));
    put(object, "open_ns", json_count(file->open_ns));
    put(object, "wait_ns", json_count(file->wait_ns));
    put(object, "close_ns", json_count(file->close_ns));
    put(object, "zero_ns", json_count(file->zero_ns));
    put(object, "unsent_bytes", json_count(file->unsent_bytes));
    return object;
}

json_t *json_store(const struct operation *operation)
{
    if (!operation->store)
        return json_null();
    json_t *object = json_store_file(operation->store);
    json_t *files = put_array(object, "files");
    for (guint i = 0; i < operation->store_files->len; i++)
        json_array_append_new(
            files, json_store_file(&g_array_index(operation->store_files, struct event_store, i)));
    return object;
}
