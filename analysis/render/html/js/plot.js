// The axis and the width of a plot of times.
/* global format */
/* exported drawTimeAxis, whenWidthChanges */

function drawTimeAxis(svg, x, y, ticks) {
  const [left, right] = x.range();
  svg.append("g").attr("transform", `translate(${left},0)`).call(d3.axisLeft(y).ticks(ticks)
    .tickFormat((ns) => format.short(format.duration(ns))).tickSize(left - right).tickPadding(8));
}

// A plot shrinks with its card, and on a phone its labels would shrink past reading.
function whenWidthChanges(show) {
  const phone = matchMedia("(max-width: 600px)");
  phone.addEventListener("change", () => show(phone.matches));
  show(phone.matches);
}
