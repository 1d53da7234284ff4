// The timeline's time axis.
/* global PLOT_RIGHT */
/* exported CHARACTER_WIDTH, makeTimeAxis, timeTicks */

const PIXELS_PER_TICK = 130;
const CHARACTER_WIDTH = 7; // of a label, at most
const AXIS_HEIGHT = 24; // also in charts.css

// In seconds, with as many decimals as tell two ticks apart. Late in a long trace the labels are
// wide, and only as many stay as have room. None is so near the right edge that it would be cut.
function timeTicks(scale) {
  const [[from, to], [left, right]] = [scale.domain(), scale.range()];
  const count = Math.max(2, (right - left) / PIXELS_PER_TICK);
  const step = d3.tickStep(from, to, count);
  const label = (ns) => `${(ns / 1e9).toFixed(d3.precisionFixed(step / 1e9))} s`;
  const labelWidth = (label(to).length + 1) * CHARACTER_WIDTH;
  const stride = Math.ceil(labelWidth / (scale(from + step) - left));
  return scale.ticks(count)
    .filter((ns) => Math.round(ns / step) % stride === 0)
    .filter((ns) => scale(ns) + labelWidth / 2 < right + PLOT_RIGHT)
    .map((ns) => ({ ns, label: label(ns) }));
}

// Fills `node`, and returns draw(scale, ticks).
function makeTimeAxis(node) {
  const svg = d3.select(node).append("svg");
  return (scale, ticks) => {
    const width = scale.range()[1] + PLOT_RIGHT;
    svg.attr("viewBox", [0, 0, width, AXIS_HEIGHT]).attr("width", width)
      .selectAll("text").data(ticks).join("text").attr("text-anchor", "middle")
      .attr("x", ({ ns }) => scale(ns)).attr("y", 16).text(({ label }) => label);
  };
}
