"""How the page fares with 8 ranks of 80 GiB. It asserts no speed, and runs only when named:

    python3 -m pytest -s tests/views/bench_frames.py
"""

import statistics

from synthetic import GIB, MS, Trace

RANKS = 8

# One key a frame: in from the whole to single copies, along them, and out again.
KEYS = ("+" + "da" * 4) * 15 + "d" * 30 + "-" * 15

# Reading a pixel back makes the canvas finish its drawing inside the measured time.
MEASURE = """
    const [keys, done] = arguments;
    const context = document.getElementById("spans").getContext("2d");
    const frame = () => new Promise(requestAnimationFrame);
    (async () => {
      const times = [];
      for (const key of keys) {
        let start;
        requestAnimationFrame(() => (start = performance.now()));
        document.getElementById("timeline").dispatchEvent(new KeyboardEvent("keydown", { key }));
        await frame();
        context.getImageData(0, 0, 1, 1);
        times.push([performance.now() - start, start]);
      }
      done(times);
    })();"""


def summary(milliseconds):
    tail = statistics.quantiles(milliseconds, n=20)[-1]
    return f"median {statistics.median(milliseconds):.1f} ms, 95th percentile {tail:.1f} ms"


def cpu_seconds(browser):
    """Of the page's own thread, which a busy machine does not inflate."""
    metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
    return next(metric["value"] for metric in metrics if metric["name"] == "ThreadTime")


def test_frames(open_report, tmp_path):
    trace = Trace()
    start = trace.now
    for rank in range(RANKS):
        trace.now = start + rank * 300 * MS
        trace.cycle(trace.process(700 + rank), trace.process(800 + rank), 80 * GIB)
    page = open_report(trace.write(tmp_path / "trace"))
    load = page.browser.execute_script("return performance.getEntriesByType('navigation')[0]")
    page.browser.execute_script("document.getElementById('timeline').scrollIntoView()")
    page.browser.execute_cdp_cmd("Performance.enable", {})
    before = cpu_seconds(page.browser)
    drawing, starts = zip(*page.browser.execute_async_script(MEASURE, KEYS))
    cpu = cpu_seconds(page.browser) - before

    copies = sum(len(process.named("copy_end")) for process in trace.processes)
    print(f"\n{copies} copies: {page.file.stat().st_size / 1e6:.1f} MB", end="")
    print(f", loaded in {load['duration']:.0f} ms")
    print(f"CPU a frame:     mean {cpu / len(KEYS) * 1000:.1f} ms")
    print("drawing a frame:", summary(drawing))
    print("between frames: ", summary([b - a for a, b in zip(starts, starts[1:])]))
    assert page.share_painted("copy") > 0.3
