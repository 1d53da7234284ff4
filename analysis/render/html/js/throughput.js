// The chart above the lanes: each process's copy rate against its link's, and the time axis.
/* global PLOT_RIGHT, bytesCopiedBy, element, format */
/* exported makeThroughput */

const PIXELS_PER_BIN = 4;

const hasCopies = (track) => track.copyRuns.length > 0;

// Bytes per second in equal bins from `from` to `to`.
function copyRates(lane, [from, to], bins) {
  const step = (to - from) / bins;
  const tracks = lane.tracks.filter(hasCopies);
  const copied = d3.range(bins + 1).map((i) =>
    d3.sum(tracks, (track) => bytesCopiedBy(track, from + i * step)));
  return d3.pairs(copied, (before, after) => ((after - before) / step) * 1e9);
}

// Seconds, with as many decimals as tell two ticks apart.
function timeLabels(ticks) {
  const decimals = d3.precisionFixed((ticks[1] - ticks[0]) / 1e9) || 0;
  return (ns) => `${(ns / 1e9).toFixed(decimals)} s`;
}

// Fills `node`, and returns draw(scale, ticks). Where nothing was copied, there is only the axis.
function makeThroughput(node, lanes, links) {
  const copying = lanes.filter(({ tracks }) => tracks.some(hasCopies));
  const bottom = copying.length > 0 ? 112 : 4;
  const peakNote = element("span.peak");
  if (copying.length > 0) {
    node.append(element("p.legend",
      element("strong", copying.length > 1 ? "Throughput of each process" : "Throughput"), peakNote,
      links.map(({ label }) => element("span.link-rate", label))));
  }

  const svg = d3.select(node).append("svg").attr("role", "img")
    .attr("aria-label", "Throughput over time, against the link's rate");
  const [timeAxis, rateAxis, curves, linkLines] = d3.range(4).map(() => svg.append("g"));
  timeAxis.attr("class", "time").attr("transform", `translate(0,${bottom})`);
  linkLines.attr("class", "link-rate");

  return (scale, ticks) => {
    const [left, right] = scale.range();
    svg.attr("viewBox", [0, 0, right + PLOT_RIGHT, bottom + 24]).attr("width", right + PLOT_RIGHT);
    timeAxis.call(d3.axisBottom(scale).tickValues(ticks).tickFormat(timeLabels(ticks))
      .tickSize(0).tickPadding(7));
    if (copying.length === 0) return;

    const bins = Math.ceil((right - left) / PIXELS_PER_BIN);
    const rates = copying.map((lane) => copyRates(lane, scale.domain(), bins));
    const peak = d3.max(rates, (each) => d3.max(each));
    const top = Math.max(1e6, peak, ...links.map(({ rate }) => rate));
    const y = d3.scaleLinear([0, top], [bottom, 10]);
    const curve = d3.line().curve(d3.curveStep).y(y)
      .x((_, i) => Math.max(left, Math.min(right, left + (i - 0.5) * (right - left) / bins)));

    peakNote.textContent = peak > 0 ? `up to ${format.rate(peak)} in view` : "";
    rateAxis.attr("transform", `translate(${left},0)`).call(d3.axisLeft(y).ticks(3)
      .tickFormat((rate) => format.short(format.rate(rate))).tickSize(left - right).tickPadding(8));
    curves.selectAll("path").data(rates.filter((each) => each.some(Boolean))).join("path")
      .attr("class", "rate").attr("d", (each) => curve([0, ...each, 0]));
    linkLines.selectAll("line").data(links).join("line").attr("x1", left).attr("x2", right)
      .attr("transform", ({ rate }) => `translate(0,${y(rate)})`);
  };
}
