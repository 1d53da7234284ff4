// Fills the page from the data that html.c wrote into it.
/* global Timeline, connectBack, connectControls, connectPrinting, connectTheme, dates, makeTracks,
   showCostModels, showFindings, showHeading, showHistory, showOperations, showPredictions,
   showRanks, showSlowestCalls, showTransitions */

// The records are described in page.h.
function readData() {
  const records =
    document.getElementById("data").textContent.trimEnd().split("\n").map((l) => JSON.parse(l));
  const overview = records.find(({ record }) => record === "overview");
  const servers = [];
  const lanes = [];
  const stacks = [];
  for (const each of records) {
    const lane = lanes[lanes.length - 1];
    if (each.record === "server") servers.push({ ...each, trends: [] });
    if (each.record === "trend") servers[servers.length - 1].trends.push(each);
    if (each.record === "lane") lanes.push({ ...each, spans: [], threads: [] });
    if (each.record === "stack") stacks.push(each.frames);
    if (each.record === "thread") lane.threads.push(each);
    if (each.record === "span") lane.spans.push(each);
    for (const holder of [each, ...each.stacks || []]) holder.frames = stacks[holder.stack];
  }
  lanes.forEach((lane) => (lane.tracks = makeTracks(lane)));
  return { overview, servers, lanes };
}

// A server may run for hours between two operations: then start with the longest.
function firstView(timeline, spans) {
  const [from, to] = timeline.whole.domain();
  if (d3.sum(spans, (span) => span.duration_ns) > (to - from) / 5) return;
  const longest = spans[d3.scan(spans, (a, b) => b.duration_ns - a.duration_ns)];
  const { start_ns: start, duration_ns: duration } = longest;
  timeline.show([start - duration / 10, start + duration * 1.1 + 1000]);
}

function main() {
  const { overview, servers, lanes } = readData();
  dates.setZones(overview.zones);
  const timeline = new Timeline(lanes, overview.links);
  const goTo = connectBack(timeline);

  showHeading(overview);
  showPredictions(overview.predictions);
  showHistory(overview.history, servers, goTo);
  showTransitions(overview.transitions, goTo);
  showFindings(overview.findings, goTo);
  showOperations(overview.operations, goTo);
  showRanks(overview.ranks, goTo);
  showCostModels(overview.models);
  showSlowestCalls(overview.slowest, timeline, goTo);
  connectTheme(() => timeline.redraw());
  connectControls(timeline);
  connectPrinting(timeline);
  firstView(timeline, lanes.flatMap(({ spans }) =>
    spans.filter(({ level }) => level === "transition" || level === "operation")));
}

main();
