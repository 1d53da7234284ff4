#include "analysis/source/ctf/babeltrace_event.h"

#include "analysis/source/record.h"

enum member_type {
    MEMBER_MISSING,
    MEMBER_TEXT,
    MEMBER_SIGNED,
    MEMBER_UNSIGNED,
};

struct member {
    enum member_type type;
    uint64_t index;
};

struct layout {
    enum event_id id;
    const struct schema_field *fields;
    struct member members[]; /* one for each field */
};

struct known_class {
    const bt_event_class *class;
    struct layout *layout; /* NULL if the class is not ours */
};

struct layouts {
    GHashTable *by_class;
    struct known_class last, before_last; /* most of a trace is one begin and its end, in turn */
};

struct layouts *babeltrace_layouts_new(void)
{
    struct layouts *layouts = g_new0(struct layouts, 1);
    layouts->by_class = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return layouts;
}

void babeltrace_layouts_free(struct layouts *layouts)
{
    g_hash_table_unref(layouts->by_class);
    g_free(layouts);
}

static enum event_id find_event(const char *name)
{
    if (!name || !g_str_has_prefix(name, EVENT_PROVIDER ":"))
        return EVENT_COUNT;
    enum event_id id = 0;
    while (id < EVENT_COUNT && !g_str_equal(schema_event(id)->name, strchr(name, ':') + 1))
        id++;
    return id;
}

static enum member_type member_type(const bt_field_class *class, const struct schema_field *field)
{
    bt_field_class_type type = bt_field_class_get_type(class);
    if (field->type == FIELD_TEXT)
        return type == BT_FIELD_CLASS_TYPE_STRING ? MEMBER_TEXT : MEMBER_MISSING;
    if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER))
        return MEMBER_SIGNED;
    if (bt_field_class_type_is(type, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
        return MEMBER_UNSIGNED;
    return MEMBER_MISSING;
}

static struct member find_member(const bt_field_class *payload, const struct schema_field *field)
{
    for (uint64_t i = 0; i < bt_field_class_structure_get_member_count(payload); i++) {
        const bt_field_class_structure_member *member =
            bt_field_class_structure_borrow_member_by_index_const(payload, i);
        if (g_str_equal(bt_field_class_structure_member_get_name(member), field->name))
            return (struct member){
                member_type(bt_field_class_structure_member_borrow_field_class_const(member),
                            field),
                i};
    }
    return (struct member){MEMBER_MISSING, 0};
}

static struct layout *layout_new(const bt_event_class *class)
{
    enum event_id id = find_event(bt_event_class_get_name(class));
    const bt_field_class *payload = bt_event_class_borrow_payload_field_class_const(class);
    if (id == EVENT_COUNT || !payload)
        return NULL;

    const struct schema_field *fields = schema_event(id)->fields;
    size_t count = 0;
    while (fields[count].name)
        count++;

    struct layout *layout = g_malloc(sizeof *layout + count * sizeof *layout->members);
    layout->id = id;
    layout->fields = fields;
    for (size_t i = 0; i < count; i++)
        layout->members[i] = find_member(payload, &fields[i]);
    return layout;
}

static const struct layout *find_layout(struct layouts *layouts, const bt_event_class *class)
{
    if (class == layouts->last.class)
        return layouts->last.layout;

    struct layout *layout = layouts->before_last.layout;
    if (class != layouts->before_last.class &&
        !g_hash_table_lookup_extended(layouts->by_class, class, NULL, (void **)&layout)) {
        layout = layout_new(class);
        g_hash_table_insert(layouts->by_class, (void *)class, layout);
    }
    layouts->before_last = layouts->last;
    layouts->last = (struct known_class){class, layout};
    return layout;
}

/* Babeltrace 2.0 empties a string by its length alone, and leaves an earlier event's text in it. */
static const char *text_of(const bt_field *string)
{
    return bt_field_string_get_length(string) ? bt_field_string_get_value(string) : "";
}

static void decode_member(const bt_field *payload, struct member member,
                          const struct schema_field *field, struct event *event)
{
    if (member.type == MEMBER_MISSING) {
        if (field->type == FIELD_TEXT)
            event_set_text(event, field, "");
        else
            event_set_number(event, field, 0);
        return;
    }
    const bt_field *value =
        bt_field_structure_borrow_member_field_by_index_const(payload, member.index);
    if (member.type == MEMBER_TEXT)
        event_set_text(event, field, text_of(value));
    else if (member.type == MEMBER_SIGNED)
        event_set_number(event, field, bt_field_integer_signed_get_value(value));
    else
        event_set_number(event, field, bt_field_integer_unsigned_get_value(value));
}

bool babeltrace_decode(struct layouts *layouts, const bt_event *from, struct event *event)
{
    const struct layout *layout = find_layout(layouts, bt_event_borrow_class_const(from));
    if (!layout)
        return false;

    event->id = layout->id;
    const bt_field *payload = bt_event_borrow_payload_field_const(from);
    for (size_t i = 0; layout->fields[i].name; i++)
        decode_member(payload, layout->members[i], &layout->fields[i], event);
    return true;
}
