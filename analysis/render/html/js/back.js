// A jump to the timeline is a step in the browser's history, so Back returns to where it began.
/* exported connectBack */

// Returns goTo(place, call), which takes such a step.
function connectBack(timeline) {
  // By the state of their history entry. An entry from before a reload has none.
  const returns = new Map();

  function remember() {
    const { selection, scroller } = timeline;
    const [view, lanesTop] = [timeline.scale.domain(), scroller.scrollTop];
    const [pageTop, focused] = [scrollY, document.activeElement];
    const state = `${performance.timeOrigin} ${returns.size}`;
    history.replaceState(state, "");
    returns.set(state, () => {
      timeline.select(selection);
      timeline.show(view);
      scroller.scrollTop = lanesTop;
      timeline.root.node().blur();
      focused.focus({ preventScroll: true });
      scrollTo(0, pageTop);
    });
  }

  addEventListener("popstate", ({ state }) => returns.has(state) && returns.get(state)());
  return (place, call) => {
    remember();
    history.pushState(null, ""); // before the page scrolls, or the browser would return to there
    timeline.goTo(place, call);
    remember();
  };
}
