/* The findings, each with the span of the timeline that its words are about. */
#include "analysis/render/html/page.h"

static void put_subject(json_t *object, const struct page *page, const struct finding *finding)
{
    const struct transition *transition = finding->worst_transition;
    const struct operation *operation = finding->worst_operation;
    if (transition) {
        put(object, "place",
            finding->worst_stage ? link_to_stage(page, transition, finding->worst_stage)
                                 : link_to_transition(page, transition));
        put(object, "about",
            json_sprintf("%s of %s", transition_command_name(transition->command),
                         describe_server(transition).text));
        put_text(object, "identity", transition->target.labels);
    } else if (operation) {
        put(object, "place",
            finding->worst_phase ? link_to_phase(page, operation, finding->worst_phase)
                                 : link_to_operation(page, operation));
        put(object, "about",
            json_sprintf("%s of %s", action_name(operation->action),
                         target_title(page, operation)));
        put_new_text(object, "identity", describe_identity(operation));
    }
}

static json_t *page_finding(const struct page *page, const struct finding *finding)
{
    json_t *object =
        json_pack("{ss ss ss ss}", "id", finding->id, "severity", severity_name(finding->severity),
                  "message", finding->message, "remedy", finding->remedy);
    put_text(object, "cases", describe_cases(finding).text);
    put_text(object, "inference", finding->inference);
    put_subject(object, page, finding);

    json_t *figures = json_object();
    for (guint i = 0; i < finding->evidence->len; i++) {
        const struct evidence *evidence = &g_array_index(finding->evidence, struct evidence, i);
        put_text(figures, evidence->name, describe_evidence(evidence).text);
    }
    put(object, "evidence", figures);
    return object;
}

json_t *page_findings(const struct page *page)
{
    json_t *list = json_array();
    for (guint i = 0; i < page->report->findings->len; i++)
        json_array_append_new(list, page_finding(page, page->report->findings->pdata[i]));
    return list;
}
