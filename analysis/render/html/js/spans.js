// Draws the lanes on a canvas the size of what is in view. Spans that share a pixel are drawn as
// one, so a frame costs by the pixel and not by the call.
/* global firstEndingAfter, format, itemOf, printable */
/* exported PLOT_LEFT, PLOT_RIGHT, ROW_HEIGHT, TITLE_HEIGHT, layOutLanes, drawLanes */

const PLOT_LEFT = 92;
const PLOT_RIGHT = 16;
const ROW_HEIGHT = 18;
const TITLE_HEIGHT = 24;
const LANE_GAP = 6;

// Gives each lane and track its place, and returns the height of all.
function layOutLanes(lanes) {
  let y = 0;
  for (const lane of lanes) {
    lane.top = y;
    lane.tracks.forEach((track, i) => (track.top = y + TITLE_HEIGHT + i * ROW_HEIGHT));
    y = lane.bottom = y + TITLE_HEIGHT + lane.tracks.length * ROW_HEIGHT + LANE_GAP;
  }
  return y;
}

// A context, the time scale and the theme's colours, for one frame.
function makePen(canvas, scale, scrollTop, { width, height, density }) {
  const style = getComputedStyle(document.body);
  const colours = {};
  let inUse;
  const context = canvas.getContext("2d");
  canvas.width = width * density;
  canvas.height = height * density;
  context.scale(density, density);
  context.translate(0, -scrollTop);
  context.textBaseline = "middle";
  context.textRendering = "optimizeSpeed";

  const [from, to] = scale.domain();
  const [left, right] = scale.range();
  const nsPerPixel = (to - from) / (right - left);
  return {
    context, from, to, left, right, nsPerPixel, width, height,
    x: (time) => Math.max(left, Math.min(right, left + (time - from) / nsPerPixel)),
    font: (size) => (context.font = `${size} ${style.fontFamily}`),
    colour(name) {
      if (name === inUse) return;
      inUse = name;
      colours[name] = colours[name] || style.getPropertyValue(`--${name}`);
      context.fillStyle = context.strokeStyle = colours[name];
    },
  };
}

// Writes the first of the texts that fits on the spans from `first` to `last`. Many spans have
// gaps between them, where the ink would not read on a dark page, so the label has its own ground.
function drawLabel(pen, track, first, last, texts) {
  const x = pen.x(track.starts[first]);
  const room = pen.x(track.ends[last]) - x - 8;
  const label = room > 20 && texts().find((text) => pen.context.measureText(text).width < room);
  if (!label) return;
  if (last > first) {
    pen.colour(itemOf(track, first).colour);
    pen.context.fillRect(x, track.top, pen.context.measureText(label).width + 8, ROW_HEIGHT - 1);
  }
  pen.colour("ink");
  pen.context.fillText(label, x + 4, track.top + ROW_HEIGHT / 2);
}

const spanLabels = (name, ns) => [`${name}  ${format.duration(ns)}`, name, name.split(" ")[0]];

function drawSpan(pen, track, i) {
  const { name, colour } = itemOf(track, i);
  const x = pen.x(track.starts[i]);
  const width = pen.x(track.ends[i]) - x;
  pen.colour(colour);
  pen.context.fillRect(x, track.top, width > 4 ? width - 1 : width, ROW_HEIGHT - 1);
  drawLabel(pen, track, i, i, () => spanLabels(printable(name), track.ends[i] - track.starts[i]));
}

// A copy phase is too many calls to name one by one: name them together.
function drawCopyLabels(pen, track) {
  for (const { first, last } of track.copyRuns) {
    const { name } = itemOf(track, first);
    const count = last - first + 1;
    if (track.ends[last] - track.starts[first] < count * 4 * pen.nsPerPixel)
      drawLabel(pen, track, first, last, () => [`${count} × ${name}`, name]);
  }
}

// The short spans from `first` on that end within one pixel. It is paler where they leave it idle.
function crowdAt(pen, track, first) {
  const x = Math.floor(pen.x(track.ends[first]));
  const pixelEnd = pen.from + (x + 1 - pen.left) * pen.nsPerPixel;
  const next = Math.max(first + 1, firstEndingAfter(track, pixelEnd, first));
  const busy = (track.busyBefore[next] - track.busyBefore[first]) / pen.nsPerPixel;
  return { x, next, colour: itemOf(track, (first + next - 1) >> 1).colour, pale: busy < 0.4 };
}

function isShort(pen, track, i) {
  return i < track.count && track.starts[i] < pen.to &&
    track.ends[i] - track.starts[i] < pen.nsPerPixel;
}

// Draws one rectangle for as many pixels as look alike, and returns the next span.
function drawCrowd(pen, track, first) {
  const crowd = crowdAt(pen, track, first);
  let width = 1;
  for (; isShort(pen, track, crowd.next); width++) {
    const { x, next, colour, pale } = crowdAt(pen, track, crowd.next);
    if (x !== crowd.x + width || colour !== crowd.colour || pale !== crowd.pale) break;
    crowd.next = next;
  }
  pen.colour(crowd.colour);
  pen.context.globalAlpha = crowd.pale ? 0.6 : 1;
  pen.context.fillRect(crowd.x, track.top, width, ROW_HEIGHT - 1);
  pen.context.globalAlpha = 1;
  return crowd.next;
}

function drawTrack(pen, track) {
  pen.colour("muted");
  pen.context.fillText(track.label, 16, track.top + ROW_HEIGHT / 2, PLOT_LEFT - 20);
  let i = firstEndingAfter(track, pen.from);
  while (i < track.count && track.starts[i] < pen.to) {
    if (isShort(pen, track, i)) i = drawCrowd(pen, track, i);
    else drawSpan(pen, track, i++);
  }
  drawCopyLabels(pen, track);
}

// As many of its words as fit.
function shortened(pen, text, room) {
  const words = text.split(" ");
  while (text && pen.context.measureText(text).width > room) {
    words.pop();
    text = words.length > 0 ? `${words.join(" ")} …` : "";
  }
  return text;
}

function drawLane(pen, lane) {
  const title = printable(lane.title);
  const y = lane.top + TITLE_HEIGHT / 2 + 1;
  pen.colour("line");
  pen.context.fillRect(0, lane.top, pen.width, 1);
  pen.colour("text");
  pen.font("600 12px");
  pen.context.fillText(title, 16, y, pen.width - 32);
  const noteLeft = 26 + pen.context.measureText(title).width;
  pen.colour("muted");
  pen.font("11px");
  pen.context.fillText(shortened(pen, printable(lane.note), pen.width - noteLeft - 8), noteLeft, y);
  lane.tracks.forEach((track) => drawTrack(pen, track));
}

function drawSelection(pen, { track, index }) {
  const [start, end] = [track.starts[index], track.ends[index]];
  if (end < pen.from || start > pen.to) return;
  pen.colour("text");
  pen.context.lineWidth = 2;
  pen.context.strokeRect(pen.x(start) - 1, track.top - 0.5, pen.x(end) - pen.x(start) + 1,
    ROW_HEIGHT);
}

function drawLanes(canvas, { lanes, scale, ticks, scrollTop, size, selection }) {
  const pen = makePen(canvas, scale, scrollTop, size);
  pen.colour("faint");
  ticks.forEach(({ ns }) => pen.context.fillRect(Math.round(pen.x(ns)), scrollTop, 1, pen.height));
  lanes
    .filter((lane) => lane.bottom > scrollTop && lane.top < scrollTop + pen.height)
    .forEach((lane) => drawLane(pen, lane));
  if (selection) drawSelection(pen, selection);
}
