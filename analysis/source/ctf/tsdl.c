#include "analysis/source/ctf/tsdl.h"

#include "tracepoints/schema.h"

/*
 * The packet is struct ctf_packet_head. Trace Compass goes by `env` to tell the type of a trace and
 * the names of its fields, so that says what LTTng-UST 2.13 would.
 */
#define PREAMBLE                                                                                   \
    "/* CTF 1.8 */\n"                                                                              \
    "\n"                                                                                           \
    "typealias integer { size = 8; align = 8; signed = false; } := uint8_t;\n"                     \
    "typealias integer { size = 16; align = 8; signed = false; } := uint16_t;\n"                   \
    "typealias integer { size = 32; align = 8; signed = false; } := uint32_t;\n"                   \
    "typealias integer { size = 64; align = 8; signed = false; } := uint64_t;\n"                   \
    "typealias integer { size = 32; align = 8; signed = true; } := int32_t;\n"                     \
    "typealias integer { size = 64; align = 8; signed = true; } := int64_t;\n"                     \
    "typealias integer { size = 32; align = 8; signed = false; base = 16; } := hex32_t;\n"         \
    "typealias integer { size = 64; align = 8; signed = false; base = 16; } := hex64_t;\n"         \
    "\n"                                                                                           \
    "trace {\n"                                                                                    \
    "\tmajor = 1;\n"                                                                               \
    "\tminor = 8;\n"                                                                               \
    "\tuuid = \"%s\";\n"                                                                           \
    "\tbyte_order = le;\n"                                                                         \
    "\tpacket.header := struct {\n"                                                                \
    "\t\tuint32_t magic;\n"                                                                        \
    "\t\tuint8_t uuid[16];\n"                                                                      \
    "\t\tuint32_t stream_id;\n"                                                                    \
    "\t\tuint64_t stream_instance_id;\n"                                                           \
    "\t};\n"                                                                                       \
    "};\n"                                                                                         \
    "\n"                                                                                           \
    "env {\n"                                                                                      \
    "\tdomain = \"ust\";\n"                                                                        \
    "\ttracer_name = \"lttng-ust\";\n"                                                             \
    "\ttracer_major = 2;\n"                                                                        \
    "\ttracer_minor = 13;\n"                                                                       \
    "\ttracer_buffering_scheme = \"uid\";\n"                                                       \
    "\tarchitecture_bit_width = 64;\n"                                                             \
    "\ttrace_name = \"ckscope\";\n"                                                                \
    "\texported_by = \"ckscope " CKSCOPE_VERSION "\";\n"                                           \
    "};\n"                                                                                         \
    "\n"                                                                                           \
    "clock {\n"                                                                                    \
    "\tname = \"monotonic\";\n"                                                                    \
    "\tdescription = \"Each process's monotonic clock, moved to the Unix epoch\";\n"               \
    "\tfreq = 1000000000;\n"                                                                       \
    "\toffset = 0;\n"                                                                              \
    "\tabsolute = true;\n"                                                                         \
    "};\n"                                                                                         \
    "\n"                                                                                           \
    "typealias integer {\n"                                                                        \
    "\tsize = 64; align = 8; signed = false; map = clock.monotonic.value;\n"                       \
    "} := uint64_clock_monotonic_t;\n"                                                             \
    "\n"                                                                                           \
    "stream {\n"                                                                                   \
    "\tid = 0;\n"                                                                                  \
    "\tevent.header := struct {\n"                                                                 \
    "\t\tuint16_t id;\n"                                                                           \
    "\t\tuint64_clock_monotonic_t timestamp;\n"                                                    \
    "\t};\n"                                                                                       \
    "\tpacket.context := struct {\n"                                                               \
    "\t\tuint64_clock_monotonic_t timestamp_begin;\n"                                              \
    "\t\tuint64_clock_monotonic_t timestamp_end;\n"                                                \
    "\t\tuint64_t content_size;\n"                                                                 \
    "\t\tuint64_t packet_size;\n"                                                                  \
    "\t\tuint64_t packet_seq_num;\n"                                                               \
    "\t\tuint64_t events_discarded;\n"                                                             \
    "\t\tuint32_t cpu_id;\n"                                                                       \
    "\t};\n"                                                                                       \
    "};\n"

static const char *const type_names[] = {
    [FIELD_U8] = "uint8_t",    [FIELD_I32] = "int32_t", [FIELD_U32] = "uint32_t",
    [FIELD_HEX32] = "hex32_t", [FIELD_I64] = "int64_t", [FIELD_U64] = "uint64_t",
    [FIELD_HEX64] = "hex64_t", [FIELD_TEXT] = "string", [FIELD_LABEL] = "enum : uint32_t",
};

static void write_field(FILE *out, const struct schema_field *field)
{
    fprintf(out, "\t\t%s", type_names[field->type]);
    if (field->labels) {
        fputs(" {\n", out);
        for (const struct schema_label *label = field->labels; label->name; label++)
            fprintf(out, "\t\t\t\"%s\" = %u,\n", label->name, label->value);
        fputs("\t\t}", out);
    }
    /* Readers drop the underscore, which keeps a name from being taken for a keyword. */
    fprintf(out, " _%s;\n", field->name);
}

void ctf_write_metadata(FILE *out, const char *uuid)
{
    fprintf(out, PREAMBLE, uuid);
    for (enum event_id id = 0; id < EVENT_COUNT; id++) {
        const struct schema_event *event = schema_event(id);
        fprintf(out,
                "\nevent {\n\tname = \"" EVENT_PROVIDER ":%s\";\n\tid = %d;\n\tstream_id = 0;\n"
                "\tfields := struct {\n",
                event->name, id);
        for (const struct schema_field *field = event->fields; field->name; field++)
            write_field(out, field);
        fputs("\t};\n};\n", out);
    }
}
