// The timeline's state: the stretch of time in view and the selected span, {track, index}.
/* global PLOT_LEFT, PLOT_RIGHT, ROW_HEIGHT, drawLanes, element, fill, firstEndingAfter,
   itemOf, layOutLanes, makeThroughput, makeTimeAxis, spanDetails, swatch, timeTicks */
/* exported Timeline */

const NARROWEST_VIEW_NS = 1000;
const LEAD_UP_NS = 1e9;

function withMargin(start, end, share) {
  const margin = Math.max((end - start) * share, NARROWEST_VIEW_NS / 2);
  return [start - margin, end + margin];
}

// The span that holds `time`, or else the closest.
function nearestSpan(track, time) {
  const after = Math.min(firstEndingAfter(track, time), track.count - 1);
  const before = Math.max(after - 1, 0);
  const [ahead, behind] = [track.starts[after] - time, time - track.ends[before]];
  const index = ahead > 0 && behind < ahead ? before : after;
  const distance = Math.max(0, track.starts[index] - time, time - track.ends[index]);
  return { track, index, distance };
}

class Timeline {
  constructor(lanes, links) {
    this.lanes = lanes;
    this.links = links;
    this.tracks = lanes.flatMap((lane) => lane.tracks);
    this.places = new Map(this.tracks.flatMap((track) =>
      track.items.map(({ place }, index) => [place, { track, index }])));
    this.root = d3.select("#timeline");
    this.scroller = document.getElementById("lanes");
    this.canvas = document.getElementById("spans");
    this.drawThroughput = makeThroughput(document.getElementById("throughput"), lanes, links);
    this.drawAxis = makeTimeAxis(document.getElementById("time-axis"));
    this.whole = d3.scaleLinear().domain(withMargin(
      d3.min(this.tracks, (track) => track.starts[0]),
      d3.max(this.tracks, (track) => track.ends[track.count - 1]), 0.005));
    this.scale = this.whole;

    const [from, to] = this.whole.domain();
    this.zoom = d3.zoom().scaleExtent([1, (to - from) / NARROWEST_VIEW_NS]).on("zoom", () => {
      this.scale = d3.event.transform.rescaleX(this.whole);
      this.redraw();
    });

    d3.select("#lanes-extent").style("height", `${layOutLanes(lanes)}px`);
    this.showLegend();
    this.select(null);
    this.resize();
    new ResizeObserver(() => this.resize()).observe(this.scroller);
    this.scroller.addEventListener("scroll", () => this.redraw());
  }

  showLegend() {
    const used = new Set(this.tracks.flatMap(({ items }) => items.map(({ colour }) => colour)));
    const names = ["criu", "host", "gpu", "ready", "stage",
      "drain", "allocate", "setup", "copy", "teardown", "rebuild", "free",
      "memcpy", "mapping", "ioctl", "file", "failed"];
    fill("legend", names.filter((name) => used.has(name))
      .map((name) => element("span", swatch(name), name)));
  }

  resize() {
    const { clientWidth, clientHeight } = this.scroller;
    if (clientWidth === 0) return; // hidden, for printing
    const view = this.scale.domain();
    const right = Math.max(clientWidth - PLOT_RIGHT, PLOT_LEFT + 1);
    const extent = [[PLOT_LEFT, 0], [right, 0]];
    d3.select(this.canvas).style("width", `${clientWidth}px`).style("height", `${clientHeight}px`);
    this.whole.range([PLOT_LEFT, right]);
    this.zoom.extent(extent).translateExtent(extent);
    this.show(view);
  }

  // However many events ask for it, a frame is drawn once.
  redraw() {
    this.frame = this.frame || requestAnimationFrame(() => {
      this.frame = 0;
      const { lanes, scale, selection, scroller } = this;
      const { clientWidth: width, clientHeight: height, scrollTop } = scroller;
      const ticks = timeTicks(scale);
      const size = { width, height, density: devicePixelRatio };
      this.drawThroughput(scale);
      this.drawAxis(scale, ticks);
      drawLanes(this.canvas, { lanes, scale, ticks, selection, scrollTop, size });
    });
  }

  show([from, to]) {
    const [left, right] = this.whole.range();
    const k = Math.max(1, (right - left) / (this.whole(to) - this.whole(from)));
    const wanted = d3.zoomIdentity.translate(left - k * this.whole(from), 0).scale(k);
    const extent = this.zoom.translateExtent();
    this.root.call(this.zoom.transform, this.zoom.constrain()(wanted, extent, extent));
  }

  showAll() {
    this.show(this.whole.domain());
  }

  // Around the selection where that is in view, else around the middle.
  zoomBy(factor) {
    const [from, to] = this.scale.domain();
    const anchor = this.scale(this.selectionInView() ? this.selectedTime() : (from + to) / 2);
    this.root.call(this.zoom.scaleBy, factor, [anchor, 0]);
  }

  panBy(views) {
    const [from, to] = this.scale.domain();
    this.show([from, to].map((time) => time + views * (to - from)));
  }

  selectionInView() {
    const [from, to] = this.scale.domain();
    const { track, index } = this.selection || {};
    return track && track.ends[index] >= from && track.starts[index] <= to;
  }

  // The middle of as much of the selection as is in view.
  selectedTime() {
    const [from, to] = this.scale.domain();
    const { track, index } = this.selection;
    return (Math.max(from, track.starts[index]) + Math.min(to, track.ends[index])) / 2;
  }

  select(span) {
    this.selection = span;
    fill("selection", span ? spanDetails(span)
      : element("span.muted", "Select a span to see its figures, its calls and its stack."));
    if (span) d3.select("#selected-row").style("top", `${span.track.top}px`);
    this.redraw();
  }

  // Brings its time into view, and its row into the window, with as much of its details as fits.
  revealSelection() {
    const { track, index } = this.selection;
    const [from, to] = this.scale.domain();
    const edge = (to - from) / 50;
    if (track.ends[index] < from + edge) this.panBy((track.ends[index] - from) / (to - from) - 0.5);
    if (track.starts[index] > to - edge) this.panBy((track.starts[index] - to) / (to - from) + 0.5);
    for (const id of ["selection", "selected-row"])
      document.getElementById(id).scrollIntoView({ block: "nearest" });
  }

  fitSelection() {
    const { track, index } = this.selection || {};
    if (track) this.show(withMargin(track.starts[index], track.ends[index], 0.04));
  }

  // Moves the selection along its row, or to another row. The first selects a whole span.
  step(spans, rows) {
    if (!this.selectionInView()) {
      const near = this.tracks
        .filter(({ label }) => label === "operation" || label === "transition")
        .map((track) => nearestSpan(track, d3.mean(this.scale.domain())));
      this.select(near[d3.scan(near, (a, b) => a.distance - b.distance)]);
    } else if (rows) {
      const track = this.tracks[this.tracks.indexOf(this.selection.track) + rows];
      if (track) this.select(nearestSpan(track, this.selectedTime()));
    } else {
      const { track, index } = this.selection;
      this.select({ track, index: Math.max(0, Math.min(track.count - 1, index + spans)) });
    }
    this.revealSelection();
  }

  // The span under a point of the window, or within a few pixels of it.
  spanAt({ clientX, clientY }) {
    const box = this.canvas.getBoundingClientRect();
    const [x, y] = [clientX - box.left, clientY - box.top + this.scroller.scrollTop];
    const track = this.tracks.find(({ top }) => top <= y && y < top + ROW_HEIGHT);
    if (!track || x < PLOT_LEFT) return null;
    const span = nearestSpan(track, this.scale.invert(x));
    return span.distance <= this.scale.invert(x + 3) - this.scale.invert(x) ? span : null;
  }

  itemAt(place) {
    const { track, index } = this.places.get(place);
    return itemOf(track, index);
  }

  // From elsewhere on the page: to the span that has that place, or to one of its calls.
  goTo(place, call) {
    const whole = this.places.get(place);
    const thread = call && whole.track.lane.tracks.find(({ tid }) => tid === call.tid);
    this.select(thread ? nearestSpan(thread, call.start_ns + call.duration_ns / 2) : whole);
    const { start_ns: start, duration_ns: ns } = itemOf(whole.track, whole.index);
    // A hang leaves no events, and so may have no length: show what led up to it.
    if (ns < NARROWEST_VIEW_NS) this.show([start - LEAD_UP_NS, start + LEAD_UP_NS / 10]);
    else this.fitSelection();
    this.root.node().focus({ preventScroll: true });
    document.getElementById("timeline-section").scrollIntoView({ block: "nearest" });
    this.revealSelection();
  }
}
