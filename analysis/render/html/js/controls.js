// The timeline's pointer, keys and buttons.
/* global fill, spanHeadline */
/* exported connectControls */

const KEYS = new Map(Object.entries({
  "ArrowLeft": (timeline) => timeline.step(-1, 0),
  "ArrowRight": (timeline) => timeline.step(1, 0),
  "ArrowUp": (timeline) => timeline.step(0, -1),
  "ArrowDown": (timeline) => timeline.step(0, 1),
  "Enter": (timeline) => timeline.fitSelection(),
  "Escape": (timeline) => timeline.select(null),
  "+": (timeline) => timeline.zoomBy(2),
  "=": (timeline) => timeline.zoomBy(2),
  "w": (timeline) => timeline.zoomBy(2),
  "-": (timeline) => timeline.zoomBy(0.5),
  "s": (timeline) => timeline.zoomBy(0.5),
  "a": (timeline) => timeline.panBy(-0.2),
  "d": (timeline) => timeline.panBy(0.2),
  "0": (timeline) => timeline.showAll(),
}));

function pressKey(timeline, event) {
  const action = KEYS.get(event.key) || KEYS.get(event.key.toLowerCase());
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action(timeline);
}

function showTooltip(span, { clientX, clientY }) {
  const tooltip = document.getElementById("tooltip");
  tooltip.hidden = !span;
  if (!span) return;
  fill("tooltip", spanHeadline(span));
  const room = document.documentElement.clientWidth - tooltip.offsetWidth - 8;
  tooltip.style.transform = `translate(${Math.min(clientX + 12, room)}px, ${clientY + 16}px)`;
}

// The wheel alone is left for scrolling, and one finger for panWithOneFinger(). A pinch on a
// touchpad arrives as Ctrl + wheel.
function isZoomGesture() {
  const { type, ctrlKey, metaKey, button, touches } = d3.event;
  if (type === "wheel") return ctrlKey || metaKey;
  return touches ? touches.length > 1 : !button;
}

// D3 would keep a finger that moves up or down from scrolling. The browser takes that one itself,
// by `touch-action`, and cancels its pointer. A second finger starts D3's pinch.
function panWithOneFinger(timeline) {
  let lastX = null;
  timeline.root
    .on("pointerdown", () => {
      const { pointerType, isPrimary, clientX } = d3.event;
      lastX = pointerType === "touch" && isPrimary ? clientX : null;
    })
    .on("pointerup pointercancel", () => (lastX = null))
    .on("pointermove", () => {
      if (lastX === null) return;
      const { clientX } = d3.event;
      const [left, right] = timeline.scale.range();
      timeline.panBy((lastX - clientX) / (right - left));
      lastX = clientX;
    });
}

function connectControls(timeline) {
  panWithOneFinger(timeline);
  timeline.zoom.filter(isZoomGesture).clickDistance(3);
  timeline.root.call(timeline.zoom)
    .on("dblclick.zoom", () => timeline.fitSelection())
    .on("keydown", () => pressKey(timeline, d3.event));
  d3.select(timeline.canvas)
    .on("click", () => {
      timeline.root.node().focus({ preventScroll: true });
      timeline.select(timeline.spanAt(d3.event));
    })
    .on("mousemove", () => showTooltip(timeline.spanAt(d3.event), d3.event))
    .on("mouseleave mousedown wheel", () => showTooltip(null, d3.event));

  d3.select("#zoom-in").on("click", () => timeline.zoomBy(2));
  d3.select("#zoom-out").on("click", () => timeline.zoomBy(0.5));
  d3.select("#zoom-all").on("click", () => timeline.showAll());
}
