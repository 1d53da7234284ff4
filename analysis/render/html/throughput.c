/* The link's rates, against which the chart above the lanes draws the copies. */
#include "analysis/render/html/page.h"

static struct link first_link(const struct timeline *timeline, enum action action)
{
    for (guint i = 0; i < timeline->operations->len; i++) {
        const struct operation *operation = timeline->operations->pdata[i];
        struct link link = operation_link(timeline, operation);
        if (operation->action == action && operation->bytes && link.source != LINK_UNKNOWN)
            return link;
    }
    return (struct link){LINK_UNKNOWN, 0};
}

static void add_link(json_t *links, struct link link, const char *direction)
{
    if (link.source == LINK_UNKNOWN)
        return;
    struct short_text label = format_text("link, %s: %s %s", link_source_name(link.source),
                                          format_rate(link.rate).text, direction);
    json_array_append_new(links, json_pack("{sf ss}", "rate", link.rate, "label", label.text));
}

/* The link in each direction in which something was copied. */
json_t *page_links(const struct page *page)
{
    json_t *links = json_array();
    add_link(links, first_link(page->report->timeline, ACTION_CHECKPOINT), "to the host");
    add_link(links, first_link(page->report->timeline, ACTION_RESTORE), "to the device");
    return links;
}
