/* The cards that show where the time went. A series is shown by its median member. */
#include "analysis/describe/describe.h"
#include "analysis/describe/starts.h"
#include "analysis/render/html/page.h"

#define MOST_TRANSITIONS 12
#define MOST_OPERATIONS 100

static json_t *card_new(json_t *place, const char *name, const char *about, int64_t duration_ns)
{
    return json_pack("{so ss ss ss s[] s[] s[]}", "place", place, "name", name, "about", about,
                     "time", format_duration(duration_ns).text, "badges", "parts", "notes");
}

static void add_badge(json_t *card, enum severity severity, const char *text)
{
    append_badge(json_object_get(card, "badges"), severity, text);
}

static void add_part(json_t *card, const char *name, const char *colour, int64_t ns,
                     int64_t whole_ns, struct short_text remark)
{
    double share = share_of(ns, whole_ns);
    json_array_append_new(json_object_get(card, "parts"),
                          json_pack("{ss ss ss ss sf ss}", "name", name, "colour", colour, "time",
                                    format_duration(ns).text, "share", format_share(share).text,
                                    "width", share, "remark", remark.text));
}

static void add_note(json_t *card, struct short_text note)
{
    append_text(json_object_get(card, "notes"), note.text);
}

/* A stage may have any name, so its colour goes by the first word: criu_dump has criu's. */
const char *stage_colour(const char *name)
{
    static const char *const colours[] = {"criu", "host", "gpu", "ready"};
    g_autofree char *owner = g_strndup(name, strcspn(name, "_"));
    for (size_t i = 0; i < G_N_ELEMENTS(colours); i++)
        if (g_str_equal(owner, colours[i]))
            return colours[i];
    return "stage";
}

static void add_stages(json_t *card, const struct transition *transition)
{
    g_autoptr(GArray) sums = stage_sums(transition);
    for (guint i = 0; i < sums->len; i++) {
        const struct stage *sum = &g_array_index(sums, struct stage, i);
        add_part(card, sum->name, stage_colour(sum->name), sum->duration_ns,
                 transition->duration_ns, describe_stage(transition, sum));
    }
}

static json_t *transition_card(const struct page *page, const struct transition_series *series)
{
    const struct transition *typical = series->typical;
    g_autoptr(GString) about = g_string_new(describe_server(typical).text);
    if (typical->ranks)
        g_string_append_printf(about, ", %s", format_counted(typical->ranks, "rank").text);
    if (transition_bytes(typical))
        g_string_append_printf(about, ", %s", format_bytes(transition_bytes(typical)).text);
    json_t *card =
        card_new(link_to_transition(page, typical), transition_command_name(typical->command),
                 about->str, typical->duration_ns);
    put_new_text(card, "identity",
                 typical->operations->len ? describe_identities(typical->operations)
                                          : g_strdup(typical->target.labels));
    put_text(card, "until", describe_until(typical));
    add_badge(card, SEVERITY_NOTE, typical->from_marks ? "marks" : "");

    json_t *lines = put_array(card, "lines");
    if (typical->status != OPERATION_OK) {
        add_badge(card, SEVERITY_PROBLEM, status_name(typical->status));
        json_array_append_new(lines, json_sprintf("%s%s%s", describe_stop(typical).text,
                                                  *typical->cause ? ": " : "", typical->cause));
    }
    add_stages(card, typical);
    add_note(card, describe_transition_repeats(series));
    return card;
}

/* The series in their own order, or the most telling where not all fit. */
static GPtrArray *choose(GPtrArray *all, guint most, GCompareFunc most_telling_first)
{
    GPtrArray *chosen = g_ptr_array_new();
    g_ptr_array_extend(chosen, all, NULL, NULL);
    if (all->len > most) {
        g_ptr_array_sort(chosen, most_telling_first);
        g_ptr_array_set_size(chosen, most);
    }
    return chosen;
}

static json_t *section(json_t *cards, const GPtrArray *all)
{
    json_t *object = json_pack("{so}", "cards", cards);
    put_more(object, all->len - json_array_size(cards));
    return object;
}

static void add_start_cards(const struct page *page, json_t *cards)
{
    g_autoptr(GArray) all = start_series_find(page->report->timeline, false);
    for (guint i = MIN(all->len, MOST_TRANSITIONS); i-- > 0;) {
        const struct start_series *series = &g_array_index(all, struct start_series, i);
        const struct event_started *started = &series->typical->started;
        g_autofree char *remark = describe_start(series);
        json_t *card = card_new(link_to_transition(page, series->typical), "run",
                                start_kind_name(started->kind), (int64_t)started->duration_ns);
        put_text(card, "identity", series->typical->target.labels);
        put_text(card, "until", " until it was announced");
        append_text(put_array(card, "lines"), remark);
        json_array_insert_new(cards, 0, card);
    }
}

json_t *page_transitions(const struct page *page)
{
    GPtrArray *all = page->report->transition_series;
    g_autoptr(GPtrArray) chosen =
        choose(all, MOST_TRANSITIONS, transition_series_most_telling_first);
    json_t *cards = json_array();
    for (guint i = 0; i < chosen->len; i++)
        json_array_append_new(cards, transition_card(page, chosen->pdata[i]));
    json_t *whole = section(cards, all);
    add_start_cards(page, cards);
    return whole;
}

json_t *operation_lines(const struct page *page, const struct operation *operation)
{
    json_t *lines = json_array();
    if (operation_copied(operation)) {
        struct short_text link = describe_link_share(page->report->timeline, operation);
        json_array_append_new(lines,
                              json_sprintf("%s at %s%s%s", format_bytes(operation->bytes).text,
                                           format_rate(operation_rate(operation)).text,
                                           *link.text ? ", " : "", link.text));
    }
    append_text(lines, describe_outcome(operation).text);
    append_text(lines, describe_staging(operation).text);
    append_text(lines, describe_missing_part(operation));
    for (guint i = 0; i < operation->store_files->len; i++) {
        g_autofree char *line = describe_store_file(
            operation, &g_array_index(operation->store_files, struct event_store, i));
        append_text(lines, line);
    }
    return lines;
}

static void add_phases(json_t *card, const struct timeline *timeline,
                       const struct operation *operation)
{
    struct phase_sum sums[PHASE_KINDS];
    unsigned count = phase_sums(operation, sums);
    for (unsigned i = 0; i < count; i++) {
        const char *name = phase_kind_name(sums[i].kind);
        add_part(card, name, name, sums[i].duration_ns, operation->duration_ns,
                 describe_phase(operation, &sums[i]));
    }
    add_note(card, describe_unaccounted(operation));
    add_note(card, describe_copy_limit(timeline, operation));
}

static json_t *operation_card(const struct page *page, const struct series *series)
{
    const struct operation *typical = series->typical;
    struct short_text many = format_text("%u processes", series->targets);
    json_t *card = card_new(link_to_operation(page, typical), action_name(typical->action),
                            series->targets > 1 ? many.text : target_title(page, typical),
                            typical->duration_ns);
    put_new_text(card, "identity", describe_identities(series->operations));
    bool store_failed = typical->store && typical->store->state != STORE_STORED;
    add_badge(card, SEVERITY_PROBLEM,
              typical->status == OPERATION_OK ? "" : status_name(typical->status));
    add_badge(card, SEVERITY_NOTE, typical->toggle ? "toggle" : "");
    add_badge(card, store_failed ? SEVERITY_PROBLEM : SEVERITY_ADVICE,
              describe_mode_tag(typical).text);
    put(card, "lines", operation_lines(page, typical));
    if (operation_has_phase_table(typical))
        add_phases(card, page->report->timeline, typical);
    add_note(card, describe_repeats(series));
    return card;
}

/* A key for a hash table: equal for operations that differ only in size or server. */
static void *kind_of(const struct operation *operation)
{
    return GUINT_TO_POINTER(operation->action << 24 | operation_mode(operation) << 16 |
                            operation->status << 8 | operation->target_traced);
}

/* The longest of each kind is in sight, and other sizes and servers are folded away. */
json_t *page_operations(const struct page *page)
{
    g_autoptr(GPtrArray) all =
        choose(page->report->series, MOST_OPERATIONS, series_most_telling_first);
    g_autoptr(GHashTable) longest = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < all->len; i++) {
        const struct operation *typical = ((struct series *)all->pdata[i])->typical;
        const struct operation *known = g_hash_table_lookup(longest, kind_of(typical));
        if (!known || typical->duration_ns > known->duration_ns)
            g_hash_table_insert(longest, kind_of(typical), (void *)typical);
    }

    json_t *cards = json_array();
    for (guint i = 0; i < all->len; i++) {
        const struct series *series = all->pdata[i];
        json_t *card = operation_card(page, series);
        put(card, "folded",
            json_boolean(g_hash_table_lookup(longest, kind_of(series->typical)) !=
                         series->typical));
        json_array_append_new(cards, card);
    }
    return section(cards, page->report->series);
}
