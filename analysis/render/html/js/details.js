// What the timeline says of one span: a line under the pointer, and all of it when selected.
/* global dates, element, facts, format, itemOf, printable, swatch, table */
/* exported spanHeadline, spanDetails, callStack */

function stackList(frames) {
  return element("ol.stack", frames.map(({ text, file }) =>
    Object.assign(element("li", text), { title: printable(file) })));
}

// Few calls have a stack of their own. One that is another call's says so.
function callStack(operation, name, start) {
  const alike = operation.stacks.filter((each) => each.name === name);
  const own = alike.find((each) => each.start_ns === start);
  const found = own || alike[0];
  return found && {
    caption: own ? "Its stack"
      : `No stack of its own. That of another call of this name, at ${
        format.moment(found.start_ns)}`,
    list: stackList(found.frames),
  };
}

function callDetails({ track, index }) {
  const start = track.starts[index];
  const stack = track.lane.spans
    .filter(({ stacks, start_ns: from, duration_ns: ns }) =>
      stacks && from <= start && start <= from + ns)
    .map((operation) => callStack(operation, itemOf(track, index).name, start))
    .find(Boolean);
  return stack && [element("p.muted.caption", stack.caption), stack.list];
}

function callTotals(rows) {
  const column = (heading, i) => [heading, (row) => row[i], i > 0 && "number"];
  return table(["Calls, by time", "Count", "In all", "Longest", "Failed"].map(column), rows);
}

// Calls arrive as packed numbers, and are formatted here. Other spans bring their facts as text.
function spanFacts({ track, index }) {
  const item = itemOf(track, index);
  const ns = track.ends[index] - track.starts[index];
  return {
    Target: track.lane.title,
    ...track.lane.facts,
    Date: dates.text(track.starts[index]),
    Start: format.moment(track.starts[index]),
    Duration: format.duration(ns),
    Bytes: item.bytes > 0 && format.bytes(item.bytes),
    Rate: item.has_rate && item.bytes > 0 && ns > 0 && format.rate((item.bytes * 1e9) / ns),
    Thread: track.tid,
    ...item.facts,
  };
}

function spanHeadline(span) {
  const { Duration, Bytes, Rate } = spanFacts(span);
  return [itemOf(span.track, span.index).name, Duration, Bytes, Rate].filter(Boolean).join(" · ");
}

function spanDetails(span) {
  const { name, colour, level, lines = [], totals = [], frames } = itemOf(span.track, span.index);
  return [
    element("h3", swatch(colour), name),
    facts(spanFacts(span)),
    lines.map((line) => element("p.line", line)),
    totals.length > 0 && callTotals(totals),
    frames && stackList(frames),
    !level && callDetails(span),
  ];
}
