// The chart above the lanes: each process's copy rate against its link's.
/* global PLOT_RIGHT, bytesCopiedBy, element, format */
/* exported makeThroughput */

const PIXELS_PER_BIN = 4;
const CHART = { top: 10, bottom: 112, height: 117 };

const hasCopies = (track) => track.copyRuns.length > 0;

function copyPhases(lane, [from, to]) {
  return lane.spans.filter(({ level, name, start_ns: start, duration_ns: ns }) =>
    level === "phase" && name === "copy" && ns > 0 && start < to && start + ns > from);
}

// The corners [ns, bytes per second] of a phase's curve. No bin reaches past the phase, or the idle
// time around it would lower the rate, and the more so the narrower the window.
function rateCurve(tracks, { start_ns: start, duration_ns: ns }, scale) {
  const [from, to] = [Math.max(start, scale.domain()[0]), Math.min(start + ns, scale.domain()[1])];
  const bins = Math.ceil((scale(to) - scale(from)) / PIXELS_PER_BIN) || 1;
  const step = (to - from) / bins;
  const copied = d3.range(bins + 1).map((i) =>
    d3.sum(tracks, (track) => bytesCopiedBy(track, from + i * step)));
  const rates = d3.pairs(copied, (before, after) => ((after - before) / step) * 1e9);
  return [[from, 0], ...rates.map((rate, i) => [from + i * step, rate]), [to, 0]];
}

// The rate is the whole phase's, as its card and its span give it.
function describeFastest(phases) {
  const rated = phases.filter(({ copy_rate: rate }) => rate > 0);
  const fastest = rated[d3.scan(rated, (a, b) => b.copy_rate - a.copy_rate)];
  return fastest ? `fastest copy in view: ${fastest.facts.Rate} on average` : "";
}

// Fills `node`, and returns draw(scale). Where nothing was copied, there is no chart.
function makeThroughput(node, lanes, links) {
  const copying = lanes.filter(({ tracks }) => tracks.some(hasCopies));
  if (copying.length === 0) return () => {};
  const peakNote = element("span.peak");
  node.append(element("p.legend",
    element("strong", copying.length > 1 ? "Throughput of each process" : "Throughput"),
    links.map(({ label }) => element("span.link-rate", label)), peakNote));

  const svg = d3.select(node).append("svg").attr("role", "img")
    .attr("aria-label", "Throughput over time, against the link's rate");
  const [rateAxis, curves, linkLines] = d3.range(3).map(() => svg.append("g"));
  linkLines.attr("class", "link-rate");

  return (scale) => {
    const [left, right] = scale.range();
    const phases = copying.map((lane) => copyPhases(lane, scale.domain()));
    const corners = copying.map((lane, i) =>
      phases[i].flatMap((phase) => rateCurve(lane.tracks.filter(hasCopies), phase, scale)));
    const peak = d3.max(corners.flat(), ([, rate]) => rate) || 0;
    const top = Math.max(1e6, peak, ...links.map(({ rate }) => rate));
    const y = d3.scaleLinear([0, top], [CHART.bottom, CHART.top]);
    const curve = d3.line().curve(d3.curveStepAfter).x(([ns]) => scale(ns))
      .y(([, rate]) => y(rate));

    svg.attr("viewBox", [0, 0, right + PLOT_RIGHT, CHART.height]).attr("width", right + PLOT_RIGHT);
    peakNote.textContent = describeFastest(phases.flat());
    rateAxis.attr("transform", `translate(${left},0)`).call(d3.axisLeft(y).ticks(3)
      .tickFormat((rate) => format.short(format.rate(rate))).tickSize(left - right).tickPadding(8));
    curves.selectAll("path").data(corners.filter((each) => each.some(([, rate]) => rate > 0)))
      .join("path").attr("class", "rate").attr("d", curve);
    linkLines.selectAll("line").data(links).join("line").attr("x1", left).attr("x2", right)
      .attr("transform", ({ rate }) => `translate(0,${y(rate)})`);
  };
}
