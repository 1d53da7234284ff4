// Each server's trends: the time of every run by date, with the median of each level.
/* global CHARACTER_WIDTH, badge, dates, drawTimeAxis, element, facts, fillSection, format,
   linkButton, withCode */
/* exported showHistory */

const SERVERS_OPEN = 4;
const TREND = { left: 56, right: 14, top: 10, bottom: 26, height: 190, paperWidth: 320 };
const OUTLIER_BAND = 16;
const PIXELS_PER_DATE = 95;
const DOT_SPACING = 3;
const FINGER_REACH = 20;

function dateLabel(date) {
  const first = [[d3.utcSecond, ":%S.%L"], [d3.utcMinute, "%H:%M:%S"], [d3.utcDay, "%H:%M"]]
    .find(([unit]) => unit(date) < date);
  return d3.utcFormat(first ? first[1] : "%b %-d")(date);
}

// D3 may give more ticks than it is asked for, and two a day apart at the end of a month.
function dateTicks(scale, width) {
  let taken = 0;
  return scale.ticks(width / PIXELS_PER_DATE).filter((date) => {
    const half = (dateLabel(date).length * CHARACTER_WIDTH) / 2;
    if (scale(date) - half < taken || scale(date) + half > width) return false;
    taken = scale(date) + half + CHARACTER_WIDTH;
    return true;
  });
}

// Of the runs that would cover one another, the longest. One without a time lies on the axis, and
// an outlier above the scale.
function visibleRuns(trend, xOf, yOf) {
  const cells = new Map();
  trend.starts_ns.forEach((start, i) => {
    const time = trend.durations_ns[i];
    const [ns, why] = typeof time === "string" ? [0, time] : [time, ""];
    const isOutlier = ns > trend.scale_ns;
    const [x, y] = [xOf(start), isOutlier ? TREND.top : yOf(ns)];
    const cell = [Math.round(x / DOT_SPACING), Math.round(y / DOT_SPACING), why].join();
    const place = `${trend.kind} ${trend.indexes[i]}`;
    if (!cells.has(cell) || cells.get(cell).ns < ns)
      cells.set(cell, { x, y, start, ns, why, isOutlier, place });
  });
  return [...cells.values()];
}

function drawRuns(svg, runs, goTo) {
  const mark = ({ why, isOutlier }) => d3.symbol()
    .type(why ? d3.symbolCross : isOutlier ? d3.symbolTriangle : d3.symbolCircle)
    .size(why ? 70 : runs.length > 200 && !isOutlier ? 14 : 36)();
  svg.append("g").selectAll("path").data(runs).join("path").attr("d", mark)
    .attr("class", ({ why, isOutlier }) => `dot ${isOutlier ? "outlier" : why.replace(" ", "-")}`)
    .attr("transform", ({ x, y, why }) => `translate(${x},${y}) rotate(${why ? 45 : 0})`)
    .append("title").text(({ start, ns, why }) =>
      `${dates.text(start)}: ${why || format.duration(ns)}`);

  // A dot is smaller than a finger, so the nearest one counts.
  svg.on("click", () => {
    const [x, y] = d3.mouse(svg.node());
    const distances = runs.map((run) => Math.hypot(run.x - x, run.y - y));
    const nearest = d3.scan(distances);
    if (distances[nearest] <= FINGER_REACH) goTo(runs[nearest].place);
  });
}

function drawLevels(svg, { levels, p95_ns: p95, scale_ns: highest }, x, y, [left, right]) {
  const line = (kind, x1, y1, x2, y2) => svg.append("line").attr("class", kind)
    .attr("x1", x1).attr("y1", y1).attr("x2", x2).attr("y2", y2);
  if (levels.length > 0 && p95 <= highest) line("tail", left, y(p95), right, y(p95));
  levels.forEach(([start, ns], i) => {
    line("level", i ? x(start) : left, y(ns), levels[i + 1] ? x(levels[i + 1][0]) : right, y(ns));
    if (i > 0) line("change", x(start), y(0), x(start), TREND.top);
  });
}

function trendPlot(trend, width, goTo) {
  const [first, last] = d3.extent(trend.starts_ns);
  const zone = dates.zoneAt(last);
  const dateOf = (ns) => dates.at(ns, zone);
  const margin = Math.max((last - first) / 40, 1e9);
  const scale = d3.scaleUtc([first - margin, last + margin].map(dateOf),
    [TREND.left, width - TREND.right]);
  const x = (ns) => scale(dateOf(ns));
  const band = trend.durations_ns.some((ns) => ns > trend.scale_ns) ? OUTLIER_BAND : 0;
  const y = d3.scaleLinear([0, trend.scale_ns || 1e9],
    [TREND.height - TREND.bottom, TREND.top + band]).nice(4);

  const svg = d3.create("svg").attr("viewBox", [0, 0, width, TREND.height]).attr("role", "img")
    .attr("aria-label", `The time of each ${trend.title}, by date`);
  svg.append("g").attr("class", "dates").attr("transform", `translate(0,${y(0)})`)
    .call(d3.axisBottom(scale).tickValues(dateTicks(scale, width)).tickFormat(dateLabel)
      .tickSize(0).tickPadding(10));
  drawTimeAxis(svg, scale, y, 4);
  drawRuns(svg, visibleRuns(trend, x, y), goTo);
  drawLevels(svg, trend, x, y, scale.range());
  return svg.node();
}

// A plot is drawn for the width that it has, so that its labels keep their size. Paper gets one of
// its own, since no script runs once the sheets are laid out.
function fittedPlot(trend, goTo) {
  const [onScreen, onPaper] = [element("div.on-screen"), element("div.on-paper")];
  new ResizeObserver(([{ contentRect: { width } }]) => {
    if (width > 0) onScreen.replaceChildren(trendPlot(trend, width, goTo));
  }).observe(onScreen);
  addEventListener("beforeprint", () =>
    onPaper.replaceChildren(trendPlot(trend, TREND.paperWidth, goTo)));
  addEventListener("afterprint", () => onPaper.replaceChildren());
  return [onScreen, onPaper];
}

function serverCard({ name, period, trends }, goTo) {
  const event = ({ severity, text, place }) => element(`p.event.${severity}`,
    element("span", text), " ", linkButton("Show in timeline", () => goTo(place)));
  return element("div.card.server",
    element("h3", element("span.name-of-server", name), " ", element("span.muted", period)),
    element("div.columns.even", trends.map((trend) => element("div.trend",
      element("h4", element("span.title", trend.title), " ", trend.badge && badge(trend.badge)),
      facts(trend.figures), fittedPlot(trend, goTo), trend.events.map(event)))));
}

function showHistory(history, servers, goTo) {
  if (!history) return;
  const cards = servers.map((server) => serverCard(server, goTo));
  const folded = cards.splice(SERVERS_OPEN);
  fillSection("history", cards,
    folded.length > 0 && element("details.more",
      element("summary", format.plural(folded.length, "more server")), folded),
    history.more && element("p.muted", withCode(history.more)));
}
