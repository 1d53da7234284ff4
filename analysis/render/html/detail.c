/* How much of a long trace is drawn: all operations, but phases and calls only for some. */
#include "analysis/render/html/page.h"

#define LATEST_IN_FULL 2000
#define MOST_CALLS 2000000
#define MOST_CALLS_OF_LONG_TRACE 100000 /* one with more than LATEST_IN_FULL operations */

unsigned index_of(const struct page *page, const void *item)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(page->indexes, item));
}

json_t *operation_place(const struct page *page, const struct operation *operation)
{
    return json_sprintf("operation %u", index_of(page, operation));
}

json_t *transition_place(const struct page *page, const struct transition *transition)
{
    return json_sprintf("transition %u", index_of(page, transition));
}

json_t *link_to_operation(const struct page *page, const struct operation *operation)
{
    g_hash_table_add(page->named, (void *)operation);
    return operation_place(page, operation);
}

json_t *link_to_transition(const struct page *page, const struct transition *transition)
{
    g_hash_table_add(page->named, (void *)transition);
    return transition_place(page, transition);
}

json_t *link_to_stage(const struct page *page, const struct transition *transition,
                      const struct stage *stage)
{
    g_hash_table_add(page->named, (void *)transition);
    g_hash_table_add(page->named, (void *)stage);
    return json_sprintf("transition %u stage %td", index_of(page, transition),
                        stage - &g_array_index(transition->stages, struct stage, 0));
}

json_t *link_to_phase(const struct page *page, const struct operation *operation,
                      const struct phase *phase)
{
    g_hash_table_add(page->named, (void *)operation);
    g_hash_table_add(page->named, (void *)phase);
    return json_sprintf("operation %u phase %td", index_of(page, operation),
                        phase - &g_array_index(operation->phases, struct phase, 0));
}

bool is_linked_to(const struct page *page, const void *span)
{
    return g_hash_table_contains(page->named, span);
}

static bool in_full(const struct page *page, const GPtrArray *all, const void *item)
{
    return index_of(page, item) + LATEST_IN_FULL >= all->len || is_linked_to(page, item);
}

bool operation_in_full(const struct page *page, const struct operation *operation)
{
    return in_full(page, page->report->timeline->operations, operation);
}

bool transition_in_full(const struct page *page, const struct transition *transition)
{
    return in_full(page, page->report->timeline->transitions, transition);
}

unsigned first_drawn_with_calls(const GPtrArray *operations)
{
    uint64_t most = operations->len > LATEST_IN_FULL ? MOST_CALLS_OF_LONG_TRACE : MOST_CALLS;
    uint64_t calls = 0;
    for (guint i = operations->len; i-- > 0;) {
        calls += ((const struct operation *)operations->pdata[i])->calls.count;
        if (calls > most)
            return i + 1;
    }
    return 0;
}

bool operation_lacks_calls(const struct page *page, const struct operation *operation)
{
    return operation->calls.count && index_of(page, operation) < page->first_with_calls;
}

json_t *page_left_out(const struct page *page)
{
    const struct timeline *timeline = page->report->timeline;
    unsigned bare = 0, without_calls = 0;
    for (guint i = 0; i < timeline->transitions->len; i++)
        bare += !transition_in_full(page, timeline->transitions->pdata[i]);
    for (guint i = 0; i < timeline->operations->len; i++) {
        const struct operation *operation = timeline->operations->pdata[i];
        if (operation_in_full(page, operation))
            without_calls += operation_lacks_calls(page, operation);
        else
            bare++;
    }

    json_t *sentences = json_array();
    if (bare)
        append_text(sentences, format_text("Drawn as one bar each, with nothing below it: %u of "
                                           "the earlier operations and transitions.",
                                           bare)
                                   .text);
    if (without_calls)
        append_text(sentences, format_text("Drawn without calls or throughput: %u of the earlier "
                                           "operations.",
                                           without_calls)
                                   .text);
    if (bare || without_calls)
        append_text(sentences, "`ckscope export --format perfetto` has them all.");
    return sentences;
}
