// Where the time went: transitions by stage, operations by phase, and ranks side by side.
/* global element, fill, fillSection, identityLine, linkButton, meter, swatch, table, withCode */
/* exported badge, showTransitions, showOperations, showRanks */

const badge = ([severity, text]) => element(`span.badge.${severity}`, text);

function card({ place, name, badges, about, identity, time, until, lines, parts, notes }, goTo) {
  const node = element(parts.length > 0 ? "div.series.parted" : "div.series",
    element("h3", linkButton(name, () => goTo(place)), badges.map(badge),
      element("span.muted.about", about),
      element("span.figure", time, until && element("span.muted", until))),
    identityLine(identity),
    lines.map((line) => element("p.line", line)),
    parts.length > 0 && table([
      ["Part", (part) => [swatch(part.colour), part.name], "name"],
      ["Time", (part) => part.time, "number"],
      ["Share", (part) => part.share, "number"],
      ["", (part) => meter(0, part.width, part.colour), "plot"],
      ["Remark", (part) => part.remark, "remark"],
    ], parts),
    notes.length > 0 && element("p.notes", withCode(notes.join(" "))));
  node.dataset.place = place;
  return node;
}

function showTransitions({ cards, more }, goTo) {
  fillSection("transitions", cards.map((each) => element("div.card", card(each, goTo))),
    more && element("p.muted", more));
}

function showOperations({ cards: operations, more }, goTo) {
  const [inSight, folded] = [false, true].map((wanted) =>
    operations.filter((each) => each.folded === wanted).map((each) => card(each, goTo)));
  fill("summary",
    operations.length === 0 && element("p.series.muted", "No operation of the driver was traced."),
    inSight,
    folded.length > 0 &&
      element("details.more",
        element("summary", `${folded.length} more, of other sizes or servers`), folded),
    more && element("p.series.muted", more));
}

function showRanks(groups, goTo) {
  fillSection("ranks", groups.map(({ total, identity, ranks, more }) => element("div.card.series",
    element("p.total", total),
    identityLine(identity),
    table([
      ["Rank", (rank) => [linkButton(rank.name, () => goTo(rank.place)),
        rank.rank && element("span.identity", ` ${rank.rank}`)], "rank"],
      ["Time", (rank) => rank.time, "number"],
      ["Bytes", (rank) => rank.bytes, "number"],
      ["", (rank) => meter(rank.from, rank.width, rank.colour), "plot"],
      ["Remark", (rank) => rank.badges.map(badge), "remark"],
    ], ranks),
    more && element("p.notes", more))));
}
