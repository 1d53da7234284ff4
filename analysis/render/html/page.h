/*
 * The page's data. Every figure is worked out and every sentence is worded here, in C; the scripts
 * only lay them out. It is written as one JSON record a line, so that none but the current one is
 * in memory:
 *
 *   {"record": "server", ...}     of the history, followed by its "trend" records
 *   {"record": "overview", ...}   all but the history's servers and the timeline
 *   {"record": "lane", ...}       followed by its "span" records, then its "thread" records
 *   {"record": "stack", ...}      numbered from 0, each before the first span that names it
 *
 * A `place` names a span, as "operation 3" or "transition 0" does, by its index in the JSON report.
 * A stage or a phase has one only where a finding leads to it: "transition 0 stage 2".
 * Each function that returns JSON returns a new reference.
 */
#pragma once

#include "analysis/describe/describe.h"
#include "analysis/describe/operation.h"
#include "analysis/render/json_objects.h"

struct page {
    FILE *stream;
    const struct report *report;
    GHashTable *indexes;       /* of each operation and transition */
    GHashTable *named;         /* the spans that the overview links to */
    GPtrArray *lanes;          /* struct lane *, by first operation */
    GHashTable *lane_of;       /* by target */
    GHashTable *stacks;        /* the number of each stack written, by its JSON */
    unsigned first_with_calls; /* the calls of operations with a lower index are left out */
};

struct lane {
    GPtrArray *operations; /* of one target */
    char *title;
};

/* html.c. Takes the reference. */
void page_write(const struct page *page, const char *record, json_t *fields);

/*
 * detail.c. In a long trace, only the latest operations and transitions are drawn in full, with
 * their phases or stages. link_to_*() return a place too, and keep it in full however old it is.
 */
unsigned index_of(const struct page *page, const void *operation_or_transition);
json_t *operation_place(const struct page *page, const struct operation *operation);
json_t *transition_place(const struct page *page, const struct transition *transition);
json_t *link_to_operation(const struct page *page, const struct operation *operation);
json_t *link_to_transition(const struct page *page, const struct transition *transition);
json_t *link_to_stage(const struct page *page, const struct transition *transition,
                      const struct stage *stage);
json_t *link_to_phase(const struct page *page, const struct operation *operation,
                      const struct phase *phase);
bool is_linked_to(const struct page *page, const void *span);
bool operation_in_full(const struct page *page, const struct operation *operation);
bool transition_in_full(const struct page *page, const struct transition *transition);
unsigned first_drawn_with_calls(const GPtrArray *operations);
bool operation_lacks_calls(const struct page *page, const struct operation *operation);
json_t *page_left_out(const struct page *page); /* to be called after every link_to_*() */

/* The parts of the overview. */
json_t *page_heading(const struct page *page);
json_t *page_history(const struct page *page);
json_t *page_transitions(const struct page *page);
json_t *page_operations(const struct page *page);
json_t *page_ranks(const struct page *page);
json_t *page_findings(const struct page *page);
json_t *page_predictions(const struct page *page);
json_t *page_models(const struct page *page);
json_t *page_slowest_calls(const struct page *page);
json_t *page_links(const struct page *page);
json_t *page_zones(const struct page *page);

/* history.c */
void history_write(const struct page *page);

/* lanes.c */
void lanes_find(struct page *page);
void lanes_write(const struct page *page);
const char *target_title(const struct page *page, const struct operation *operation);

/* spans.c */
void write_transition_spans(const struct page *page, const struct transition *transition);
void write_operation_spans(const struct page *page, const struct operation *operation);

/* cards.c */
const char *stage_colour(const char *name);
json_t *operation_lines(const struct page *page, const struct operation *operation);

/*
 * calls.c. A thread's `calls` is base64 of three LEB128 numbers a call: the time since the end of
 * the one before (zigzag), the duration, and an index into `shapes`, which hold all else.
 */
void write_threads(const struct page *page, const struct lane *lane);

/* These leave out a text that is empty. */
static inline void put_text(json_t *object, const char *key, const char *text)
{
    if (text && *text)
        put(object, key, json_string(text));
}

/* Like put_text(), and frees the text. */
static inline void put_new_text(json_t *object, const char *key, char *text)
{
    put_text(object, key, text);
    g_free(text);
}

static inline void append_text(json_t *array, const char *text)
{
    if (text && *text)
        json_array_append_new(array, json_string(text));
}

static inline void append_badge(json_t *badges, enum severity severity, const char *text)
{
    if (*text)
        json_array_append_new(badges, json_pack("[ss]", severity_name(severity), text));
}

/* Says how many cards or rows did not fit, if any. */
static inline void put_more(json_t *object, size_t left_out)
{
    if (left_out)
        put(object, "more", json_sprintf("And %zu more, which the timeline shows.", left_out));
}
