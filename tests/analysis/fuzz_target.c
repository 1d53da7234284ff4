#include "tests/analysis/fuzz_target.h"

#include "analysis/assemble/builder.h"
#include "analysis/source/ctf/chunk.h"
#include "analysis/source/ctf/metadata.h"
#include "analysis/source/files.h"
#include "analysis/source/spool.h"

static void check_phases(const struct operation *operation)
{
    int64_t now_ns = operation->start_ns;
    for (unsigned i = 0; i < operation->phases->len; i++) {
        const struct phase *phase = &g_array_index(operation->phases, struct phase, i);
        g_assert(phase->kind <= PHASE_FREE && phase->start_ns == now_ns);
        g_assert(phase->memcpy_ns >= 0 && phase->memcpy_ns <= phase->traced_ns);
        g_assert(phase->traced_ns <= phase->duration_ns);
        g_assert(phase->between_copies_ns >= 0);
        g_assert(phase->between_copies_ns <= phase->duration_ns - phase->memcpy_ns);
        now_ns += phase->duration_ns;
    }
    g_assert((operation->target_traced || operation->custom_storage >= CUSTOM_STORAGE_MAPPED) ==
             (operation->phases->len > 0));
    g_assert(!operation->phases->len || now_ns == operation->start_ns + operation->duration_ns);
}

static void check_operation(const struct operation *operation)
{
    g_assert(operation->action <= ACTION_QUERY);
    g_assert(g_utf8_validate(operation->target->command, -1, NULL));
    g_assert(operation->start_ns >= operation->tracer_startup_ns && operation->duration_ns >= 0);
    g_assert(!operation->caller || operation->caller->start_ns >= 0);
    g_autoptr(GArray) calls = operation_calls(operation);
    for (unsigned i = 0; i < calls->len; i++) {
        const struct call *call = &g_array_index(calls, struct call, i);
        g_assert(call->start_ns >= 0 && call->duration_ns >= 0);
    }
    check_phases(operation);
}

static void check_transition(const struct transition *transition)
{
    int64_t now_ns = transition->start_ns;
    g_assert(now_ns >= 0 && transition->stages->len);
    for (unsigned i = 0; i < transition->stages->len; i++) {
        const struct stage *stage = &g_array_index(transition->stages, struct stage, i);
        g_assert(stage->start_ns == now_ns && stage->duration_ns >= 0);
        now_ns += stage->duration_ns;
    }
    g_assert(now_ns == transition_end_ns(transition));
}

static unsigned read_as_spool(FILE *file)
{
    g_autoptr(Timeline) timeline = timeline_new();
    g_autoptr(GHashTable) owners = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) clocks = spool_clocks_new();
    struct builder *builder = builder_new(timeline, LOAD_CALLS);
    struct reader reader = {.handle = builder_take,
                            .context = builder,
                            .warnings = timeline->warnings,
                            .owners = owners};
    spool_read(file, "fuzz.spool", 0, clocks, &reader, NULL);
    builder_finish(builder);
    builder_free(builder);

    for (unsigned i = 0; i < timeline->operations->len; i++)
        check_operation(timeline->operations->pdata[i]);
    for (unsigned i = 0; i < timeline->transitions->len; i++)
        check_transition(timeline->transitions->pdata[i]);
    return timeline->operations->len;
}

unsigned fuzz_parsers(const uint8_t *bytes, size_t size)
{
    ctf_metadata_classify((const char *)bytes, size);
    g_autoptr(FILE) file = fmemopen((void *)bytes, size, "r");
    if (!file)
        return 0;

    struct stream_extent extent = ctf_stream_measure(file, size);
    g_assert(extent.whole_bytes <= extent.usable_bytes && extent.usable_bytes <= size);
    rewind(file);
    return read_as_spool(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_parsers(bytes, size);
    return 0;
}
