// The findings, most important first, with what was measured apart from what is inferred.
/* global element, facts, fill, format, identityLine, linkButton, withCode */
/* exported showFindings */

const FINDINGS_OPEN = 3;

function findingCard(finding, goTo) {
  const { id, severity, cases, about, place, message, inference, remedy, evidence } = finding;
  const labelled = (label, text) => text && element("p", element("span.label", label), " ", text);
  return element(`article.finding.${severity}`,
    element("h3", element("span.badge", severity), element("span.id", id),
      cases && element("span.muted.cases", cases),
      place && linkButton("Show in timeline", () => goTo(place))),
    about && element("p.muted.about", about),
    identityLine(finding.identity),
    element("p.message", message),
    labelled("Inferred", inference),
    labelled("Remedy", withCode(remedy)),
    Object.keys(evidence).length > 0 &&
      element("details", element("summary", "Evidence"), facts(evidence)));
}

function showFindings(findings, goTo) {
  const problems = findings.filter((finding) => finding.severity === "problem").length;
  const cards = findings.map((finding) => findingCard(finding, goTo));
  const folded = cards.splice(Math.max(FINDINGS_OPEN, problems));
  fill("findings",
    cards.length > 0 ? cards : element("p.muted", "Nothing in this trace stands out."),
    folded.length > 0 &&
      element("details.more", element("summary", format.plural(folded.length, "more finding")),
        folded));
}
