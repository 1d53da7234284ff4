// Paper cannot unfold, scroll or zoom: for printing, all is opened and every lane is drawn.
/* global PLOT_LEFT, PLOT_RIGHT, TITLE_HEIGHT, drawLanes, element, fill, format, makeThroughput,
   makeTimeAxis, timeTicks */
/* exported connectPrinting */

const PAPER_WIDTH = 720;
const PAPER_DENSITY = 2;
const MOST_LANES_PRINTED = 256;

// The title is text, so that it can be searched for and wraps.
function printedLane(lane, scale, ticks) {
  const canvas = element("canvas");
  const scrollTop = lane.top + TITLE_HEIGHT;
  const size = { width: PAPER_WIDTH, height: lane.bottom - scrollTop, density: PAPER_DENSITY };
  drawLanes(canvas, { lanes: [lane], scale, ticks, scrollTop, size });
  return element("div.lane",
    element("h3", lane.title, " ", element("span.muted", lane.note)), canvas);
}

function printedView(timeline, heading, [from, to]) {
  const scale = d3.scaleLinear([from, to], [PLOT_LEFT, PAPER_WIDTH - PLOT_RIGHT]);
  const ticks = timeTicks(scale);
  const chart = element("div.throughput");
  makeThroughput(chart, timeline.lanes, timeline.links)(scale);
  const axis = element("div.axis");
  makeTimeAxis(axis)(scale, ticks);
  const lanes = timeline.lanes.filter(({ spans }) =>
    spans.some(({ start_ns: start, duration_ns: ns }) => start <= to && start + ns >= from));
  const leftOut = lanes.splice(MOST_LANES_PRINTED).length;
  return [
    element("p.view", heading),
    chart,
    element("div.lanes", axis, lanes.map((lane) => printedLane(lane, scale, ticks))),
    leftOut > 0 && element("p.muted", `${format.plural(leftOut, "more lane")}, not printed.`),
  ];
}

function printTimeline(timeline) {
  const zoomed = d3.zoomTransform(timeline.root.node()).k > 1.001;
  const view = timeline.scale.domain();
  fill("printed",
    printedView(timeline, "The whole trace", timeline.whole.domain()),
    zoomed && printedView(timeline, `In view: ${view.map(format.moment).join(" to ")}`, view));
}

function connectPrinting(timeline) {
  const { classList } = document.documentElement;
  addEventListener("beforeprint", () => {
    const folded = [...document.querySelectorAll("main details:not([open])")];
    const dark = classList.contains("dark");
    folded.forEach((details) => (details.open = true));
    classList.remove("dark");
    printTimeline(timeline);
    addEventListener("afterprint", () => {
      folded.forEach((details) => (details.open = false));
      classList.toggle("dark", dark);
      fill("printed");
      timeline.redraw();
    }, { once: true });
  });
}
