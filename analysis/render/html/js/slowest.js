// The trace's slowest calls, each with where in libcuda it came from.
/* global callStack, element, fillSection, identityLine, linkButton, meter, table */
/* exported showSlowestCalls */

function foldedStack(call, timeline) {
  const stack = callStack(timeline.itemAt(call.place), call.name, call.start_ns);
  return stack && element("details", element("summary", stack.caption), stack.list);
}

function showSlowestCalls(calls, timeline, goTo) {
  const link = (call) => linkButton(call.name, () => goTo(call.place, call.drawn && call));
  fillSection("slowest", calls.length > 0 && table([
    ["Call", (call) => [link(call), foldedStack(call, timeline)], "call"],
    ["Time", ({ time }) => time, "number"],
    ["", ({ width }) => meter(0, width, "operation"), "plot"],
    ["Bytes", ({ bytes }) => bytes, "number"],
    ["In", ({ within }) => within, "place"],
    ["Target", ({ target, identity }) => [target, identityLine(identity)], "place"],
  ], calls));
}
