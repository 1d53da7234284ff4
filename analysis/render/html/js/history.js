// Each server's trends: the time of every run by date, with the median of each level.
/* global badge, drawTimeAxis, element, facts, fillSection, format, linkButton, whenWidthChanges,
   withCode */
/* exported showHistory */

const SERVERS_OPEN = 4;
const TREND = { left: 56, right: 14, top: 10, bottom: 26 };
const PIXELS_PER_DATE = 95;
const DOT_SPACING = 3;

// A date's UTC fields hold the report's local time.
function dateLabel(date) {
  const first = [[d3.utcSecond, ":%S.%L"], [d3.utcMinute, "%H:%M:%S"], [d3.utcDay, "%H:%M"]]
    .find(([unit]) => unit(date) < date);
  return d3.utcFormat(first ? first[1] : "%b %-d")(date);
}

// Of the runs that would cover one another, the longest. One without a time lies on the axis.
function visibleRuns(trend, x, y) {
  const cells = new Map();
  trend.starts_ns.forEach((start, i) => {
    const time = trend.durations_ns[i];
    const [ns, why] = typeof time === "string" ? [0, time] : [time, ""];
    const cell = [Math.round(x(start) / DOT_SPACING), Math.round(y(ns) / DOT_SPACING), why].join();
    if (!cells.has(cell) || cells.get(cell).ns < ns)
      cells.set(cell, { start, ns, why, place: `${trend.kind} ${trend.indexes[i]}` });
  });
  return [...cells.values()];
}

function drawLevels(svg, { levels, p95_ns: p95 }, x, y, [left, right]) {
  const line = (kind, x1, y1, x2, y2) => svg.append("line").attr("class", kind)
    .attr("x1", x1).attr("y1", y1).attr("x2", x2).attr("y2", y2);
  if (levels.length > 0) line("tail", left, y(p95), right, y(p95));
  levels.forEach(([start, ns], i) => {
    line("level", i ? x(start) : left, y(ns), levels[i + 1] ? x(levels[i + 1][0]) : right, y(ns));
    if (i > 0) line("change", x(start), y(0), x(start), TREND.top);
  });
}

function trendPlot(trend, { origin_local_ms: origin, zone }, [width, height], goTo) {
  const dateOf = (ns) => new Date(origin + ns / 1e6);
  const [first, last] = d3.extent(trend.starts_ns);
  const margin = Math.max((last - first) / 40, 1e9);
  const dates = d3.scaleUtc([first - margin, last + margin].map(dateOf),
    [TREND.left, width - TREND.right]);
  const x = (ns) => dates(dateOf(ns));
  const top = d3.max(trend.durations_ns.filter(Number.isFinite)) || 1e9;
  const y = d3.scaleLinear([0, top], [height - TREND.bottom, TREND.top]).nice(4);

  const svg = d3.create("svg").attr("viewBox", [0, 0, width, height]).attr("role", "img")
    .attr("aria-label", `The time of each ${trend.title}, by date`);
  const ticks = dates.ticks(width / PIXELS_PER_DATE).filter((date) => dates(date) < width - 26);
  svg.append("g").attr("class", "dates").attr("transform", `translate(0,${y(0)})`)
    .call(d3.axisBottom(dates).tickValues(ticks).tickFormat(dateLabel).tickSize(0).tickPadding(10));
  drawTimeAxis(svg, dates, y, 4);
  const runs = visibleRuns(trend, x, y);
  const mark = ({ why }) => d3.symbol().type(why ? d3.symbolCross : d3.symbolCircle)
    .size(why ? 70 : runs.length > 200 ? 14 : 36)();
  svg.append("g").selectAll("path").data(runs).join("path").attr("d", mark)
    .attr("class", ({ why }) => `dot ${why.replace(" ", "-")}`)
    .attr("transform", ({ start, ns }) => `translate(${x(start)},${y(ns)}) rotate(45)`)
    .on("click", ({ place }) => goTo(place))
    .append("title").text(({ start, ns, why }) =>
      `${d3.utcFormat("%Y-%m-%d %H:%M:%S")(dateOf(start))} ${zone}: ${why || format.duration(ns)}`);
  drawLevels(svg, trend, x, y, dates.range());
  return svg.node();
}

function serverCard({ name, period, trends }, plot, goTo) {
  const event = ({ severity, text, place }) => element(`p.event.${severity}`,
    element("span", text), " ", linkButton("Show in timeline", () => goTo(place)));
  return element("div.card.server",
    element("h3", element("span.name-of-server", name), " ", element("span.muted", period)),
    element("div.columns.even", trends.map((trend) => element("div.trend",
      element("h4", element("span.title", trend.title), " ", trend.badge && badge(trend.badge)),
      facts(trend.figures), plot(trend), trend.events.map(event)))));
}

function showHistory(history, servers, goTo) {
  if (!history) return;
  whenWidthChanges((phone) => {
    const plot = (trend) => trendPlot(trend, history, phone ? [320, 170] : [600, 190], goTo);
    const cards = servers.map((server) => serverCard(server, plot, goTo));
    const folded = cards.splice(SERVERS_OPEN);
    fillSection("history", cards,
      folded.length > 0 && element("details.more",
        element("summary", format.plural(folded.length, "more server")), folded),
      history.more && element("p.muted", withCode(history.more)));
  });
}
