// The predictions, and the cost models: time over bytes, against the link's line.
/* global drawTimeAxis, element, fill, fillSection, format, swatch, table, whenWidthChanges,
   withCode */
/* exported showPredictions, showCostModels */

const PLOT = { left: 52, right: 64, top: 12, bottom: 28 };
const LABEL_HEIGHT = 13;
const PIXELS_PER_SIZE_TICK = 80;

function drawAxes(svg, x, y) {
  const [left, right] = x.range();
  svg.append("g").attr("transform", `translate(0,${y(0)})`)
    .call(d3.axisBottom(x).ticks((right - left) / PIXELS_PER_SIZE_TICK)
      .tickFormat((bytes) => format.short(format.bytes(bytes))).tickSize(0).tickPadding(9));
  drawTimeAxis(svg, x, y, 5);
}

// Beyond the largest size that was measured, the model's lines are dotted. Their labels are at
// their right ends, pushed apart where they would collide.
function drawLines(svg, { lines, bytes }, x, y) {
  const segment = ({ kind, name, ns }, i) => svg.append("line").attr("class", kind)
    .style("stroke", kind === "phase" ? `var(--${name})` : null)
    .attr("x1", x(bytes[i])).attr("y1", y(ns[i]))
    .attr("x2", x(bytes[i + 1])).attr("y2", y(ns[i + 1]));
  let below = Infinity;
  for (const line of [...lines].sort((a, b) => a.ns[2] - b.ns[2])) {
    segment(line, 0);
    segment(line, 1).classed("beyond", line.kind !== "link-rate");
    below = Math.min(y(line.ns[2]), below - LABEL_HEIGHT);
    svg.append("text").attr("class", line.kind).attr("x", x(bytes[2]) + 6).attr("y", below + 4)
      .text(line.name);
  }
}

function drawPrediction(svg, { host_bytes: bytes, duration_ns: ns, spread_ns: spread }, x, y) {
  const mark = svg.append("g").attr("transform", `translate(${x(bytes)},${y(ns)})`);
  const reach = y(0) - y(spread || 0);
  mark.append("line").attr("class", "predicted").attr("y1", -reach).attr("y2", reach);
  mark.append("circle").attr("class", "predicted").attr("r", 5);
  const onRight = bytes < x.domain()[1] / 2;
  mark.append("text").attr("class", "heading").attr("x", onRight ? 10 : -10).attr("y", -4)
    .attr("text-anchor", onRight ? "start" : "end").text(`predicted: ${format.duration(ns)}`);
}

function modelPlot({ name, plot }, [width, height]) {
  const { runs, lines, bytes, prediction } = plot;
  const top = Math.max(d3.max(runs, ([, ns]) => ns), d3.max(lines, ({ ns }) => ns[2]));
  const x = d3.scaleLinear([0, bytes[2]], [PLOT.left, width - PLOT.right]);
  const y = d3.scaleLinear([0, top], [height - PLOT.bottom, PLOT.top]).nice(5);

  const svg = d3.create("svg").attr("viewBox", [0, 0, width, height]).attr("role", "img")
    .attr("aria-label", `The time of a ${name} over the bytes copied`);
  drawAxes(svg, x, y);
  drawLines(svg, plot, x, y);
  svg.append("g").selectAll("circle").data(runs).join("circle").attr("class", "run").attr("r", 4)
    .attr("cx", ([size]) => x(size)).attr("cy", ([, ns]) => y(ns))
    .append("title").text(([size, ns]) => `${format.bytes(size)} in ${format.duration(ns)}`);
  if (prediction) drawPrediction(svg, prediction, x, y);
  return svg.node();
}

function modelCard(model, plotSize) {
  return element("div.card.model",
    element("h3", model.name, element("span.muted", ` ${model.basis}`)),
    modelPlot(model, plotSize),
    table([
      ["Phase", ({ name, colour }) => [swatch(colour), name], "name"],
      ["Fixed", ({ fixed }) => fixed, "number"],
      ["Rate", ({ rate }) => rate, "number"],
      ["Spread", ({ spread }) => spread, "number"],
    ], model.rows),
    model.caveat && element("p.muted", model.caveat),
    model.inputs.map(([input, verdict, figures]) =>
      element("p.input", element("strong", input), ` ${verdict}`, figures && `: ${figures}`)));
}

function showCostModels(models) {
  whenWidthChanges((phone) => fillSection("models",
    models.map((model) => modelCard(model, phone ? [320, 220] : [600, 280]))));
}

function showPredictions(predictions) {
  if (!predictions) return;
  fill("predictions-heading", predictions.heading);
  fillSection("predictions",
    predictions.lines.map(([kind, figures, basis]) => element("p.prediction",
      `${kind}: `, element("strong", figures), element("span.muted", `, ${basis}`))),
    predictions.caveats.map((caveat) => element("p.caveat", withCode(caveat))));
}
