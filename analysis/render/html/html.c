#include "analysis/render/html/html.h"

#include "analysis/render/html/page.h"

extern const char html_page[];
extern const char html_style[];
extern const char html_script[];
extern const char html_d3[];
extern const char html_d3_licence[];

/* No text of a trace can close the data's element, because none keeps its `<`. */
static int write_escaped(const char *json, size_t size, void *stream)
{
    for (size_t i = 0; i < size; i++) {
        if (json[i] == '<')
            fputs("\\u003c", stream);
        else
            putc_unlocked(json[i], stream);
    }
    return 0;
}

void page_write(const struct page *page, const char *record, json_t *fields)
{
    put(fields, "record", json_string(record));
    json_dump_callback(fields, write_escaped, page->stream, JSON_COMPACT);
    fputc('\n', page->stream);
    json_decref(fields);
}

static json_t *overview(const struct page *page)
{
    json_t *object = page_heading(page);
    put(object, "predictions", page_predictions(page));
    put(object, "history", page_history(page));
    put(object, "transitions", page_transitions(page));
    put(object, "findings", page_findings(page));
    put(object, "operations", page_operations(page));
    put(object, "ranks", page_ranks(page));
    put(object, "models", page_models(page));
    put(object, "links", page_links(page));
    put(object, "zones", page_zones(page));
    put(object, "slowest", page_slowest_calls(page));
    put(object, "left_out", page_left_out(page));
    put_text(object, "tracer", describe_tracer_startup(page->report->timeline).text);
    put_text(object, "version", CKSCOPE_VERSION);
    put_text(object, "licence", html_d3_licence);
    return object;
}

static void write_data(FILE *stream, const struct report *report)
{
    g_autoptr(GHashTable) indexes = json_places(report->timeline);
    g_autoptr(GHashTable) stacks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    struct page page = {.stream = stream,
                        .report = report,
                        .indexes = indexes,
                        .named = named,
                        .stacks = stacks,
                        .first_with_calls = first_drawn_with_calls(report->timeline->operations)};
    lanes_find(&page);

    fputs("<script id=\"data\" type=\"application/jsonl\">", stream);
    history_write(&page);
    page_write(&page, "overview", overview(&page));
    lanes_write(&page);
    fputs("</script>\n", stream);
    g_hash_table_unref(page.lane_of);
    g_ptr_array_unref(page.lanes);
}

void html_report(FILE *stream, const struct report *report)
{
    fprintf(stream,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
            "<title>ckscope report%s</title>\n<style>\n%s</style>\n</head>\n<body>\n%s",
            report->timeline->replayed ? " (replayed)" : "", html_style, html_page);
    write_data(stream, report);
    fprintf(stream, "<script>\n%s</script>\n<script type=\"module\">\n%s</script>\n", html_d3,
            html_script);
    fputs("</body>\n</html>\n", stream);
}
