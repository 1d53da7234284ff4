"""What the page says."""

import re

import pytest
from harness import FIXTURES, report
from report import scenes
from synthetic import GIB, MIB, MS, SECOND, Trace

HOSTILE = "</script><img src=x onerror=alert(1)><!--<script>&amp;${1}%s"


def measure_link(process):
    process.side().emit("probe_link", card="A card", to_host=55 * 10**9, to_device=54 * 10**9)


def sweep(sizes):
    trace = Trace()
    caller = trace.process(100, "ckscope")
    measure_link(caller)
    for pid, size in enumerate(sizes, 200):
        caller.side().emit("probe_run", target_pid=pid, size=size, allocations=1, ranks=1)
        trace.cycle(trace.process(pid), caller, size)
    return trace


def test_every_finding_is_there_and_comes_first(open_report, tmp_path):
    folder = sweep([GIB]).write(tmp_path / "trace")
    page = open_report(folder)
    findings = report(folder)["findings"]
    assert findings
    assert page.texts(".finding .message") == [finding["message"] for finding in findings]
    assert next(filter(None, (heading.text for heading in page.all("h2")))) == "Findings"
    assert findings[0]["remedy"].replace("`", "") in page.one(".finding").text


@pytest.mark.parametrize(
    "name, action, shown, colour",
    [
        ("probe-lttng", "checkpoint", "checkpoint", "operation"),
        ("criu-boost", "restore", "restore", "operation"),
        ("lock-timeout", "lock", "lock (failed)", "failed"),
    ],
)
def test_a_real_trace_is_drawn_and_each_level_explained(open_report, name, action, shown, colour):
    page = open_report(FIXTURES / name)
    assert "Replayed" not in page.browser.title
    page.follow("#summary", action)
    assert page.selection()["name"] == shown
    assert page.share_painted(colour) > 0.7
    for key in "UP", "DOWN", "DOWN", "DOWN":
        page.press(key)
        assert page.selection()["Duration"]
        assert not re.search("undefined|null|NaN", page.one("main").text)


def test_the_summary_holds_each_phase_and_the_link(open_report, tmp_path):
    page = open_report(sweep([GIB]).write(tmp_path / "trace"))
    checkpoint, restore = page.texts(".series.parted")
    assert "1.07 GB at 1.83 GB/s, 3% of the link's 55.0 GB/s" in checkpoint
    assert "allocate358 ms61%262 k page faults" in checkpoint
    assert "rebuild63.0 ms" in restore
    assert page.texts("#throughput span.link-rate") == [
        "link, measured: 55.0 GB/s to the host",
        "link, measured: 54.0 GB/s to the device",
    ]
    assert page.one("#throughput .peak").text == "fastest copy in view: 7.47 GB/s on average"
    assert "7.47 GB/s; " in restore


def test_it_needs_nothing_but_itself(open_report, tmp_path):
    page = open_report(sweep([MIB]).write(tmp_path / "trace"))
    assert page.all("[src], [href], link") == []
    assert page.browser.execute_script("return performance.getEntriesByType('resource')") == []
    assert "Mike Bostock" in page.texts("#licence")[0]


@pytest.mark.parametrize("driver, replayed", [("580.1-replay", True), ("580.1", False)])
def test_a_replayed_trace_is_marked(open_report, tmp_path, driver, replayed):
    trace = Trace()
    trace.cycle(trace.process(7, driver=driver))
    page = open_report(trace.write(tmp_path / "trace"))
    assert page.browser.title.startswith("Replayed") == replayed
    assert ("stand-in driver" in page.one("#banners").text) == replayed
    assert f"driver {driver}" in page.one("#origin").text


def test_lost_events_are_the_first_thing_said(open_report, tmp_path):
    folder = sweep([MIB]).write(tmp_path / "trace")
    assert open_report(folder).all(".banner.problem") == []
    spool = folder / "1-200.spool"
    spool.rename(spool.with_suffix(".cut.spool"))
    banner = open_report(folder).one("#banners > :first-child")
    assert "problem" in banner.get_attribute("class") and "lost" in banner.text


def test_text_from_the_trace_stays_text(open_report, tmp_path):
    def work(side):
        def open_file():
            side.call("file", "open", SECOND, dict(path=HOSTILE), dict(error=2))
            side.emit("stack_frame", call="open", module=HOSTILE, build_id=HOSTILE)

        side.phase("setup", open_file)

    trace = Trace()
    unseen = "\u202e\u200f\u2028\x1b\udcff"
    target = trace.process(7, HOSTILE, host=HOSTILE + unseen, driver=HOSTILE)
    trace.operation("restore", target, trace.process(8, HOSTILE), work=work, result=304)
    page = open_report(trace.write(tmp_path / "trace"))
    page.follow("#slowest", "open")

    assert page.all("img") == []
    assert HOSTILE[:40] in page.one("h1").text
    assert HOSTILE + "\ufffd" * len(unseen) in page.one("#origin").text
    assert page.selection()["Path"] == HOSTILE
    assert page.selection()["Failed"] == "errno 2 (No such file or directory)"


def test_the_slowest_calls_have_their_stacks(open_report, tmp_path):
    def calls(side):
        side.ioctl("RM_FREE", 2 * MS)
        side.ioctl("UVM_FREE", 30 * MS)
        for index, offset in enumerate((0x1234, 0xABCD)):
            side.emit("stack_frame", call="UVM_FREE", index=index, module="lib.so", offset=offset)

    trace = Trace()
    trace.operation(
        "checkpoint", trace.process(7), work=lambda side: side.phase("setup", lambda: calls(side))
    )
    page = open_report(trace.write(tmp_path / "trace"))
    assert page.texts("#slowest .link") == ["UVM_FREE", "RM_FREE"]
    assert page.texts("#slowest li") == ["lib.so+0x1234", "lib.so+0xabcd"]
    page.follow("#slowest", "UVM_FREE")
    assert page.selection()["Duration"] == "30.0 ms"
    assert page.texts("#selection li") == page.texts("#slowest li")


def test_another_calls_stack_says_so(open_report, tmp_path):
    def calls(side):
        side.ioctl("UVM_FREE", 2 * MS)
        side.emit("stack_frame", call="UVM_FREE", module="lib.so", offset=0x1234)
        side.ioctl("UVM_FREE", 30 * MS)

    trace = scenes.single(work=lambda side: side.phase("setup", lambda: calls(side)))
    page = open_report(trace.write(tmp_path / "trace"))
    page.follow("#slowest", "UVM_FREE")
    (borrowed,) = page.texts("#selection .caption")
    page.press("LEFT")
    assert page.texts("#selection .caption") == ["Its stack"]
    assert f"another call of this name, at {page.selection()['Start']}" in borrowed
    assert page.texts("#slowest summary") == [borrowed, "Its stack"]


def test_a_finding_leads_to_the_operation_that_it_is_about(open_report, tmp_path):
    trace = Trace()
    for pid, size in (7, 256 * MIB), (8, GIB), (9, 512 * MIB):
        trace.cycle(trace.process(pid), size=size, host=scenes.HOST)
    page = open_report(trace.write(tmp_path / "trace"))
    cases = len(report(tmp_path / "trace")["findings"][0]["operations"])
    assert cases > 1 and page.texts(".finding .cases")[0] == f"worst of {cases}"
    assert page.texts(".finding .about")[0] == "checkpoint of pid 8 (server)"
    page.follow("#findings", "Show in timeline")
    assert page.selection().items() >= {"name": "checkpoint", "Target": "pid 8 (server)"}.items()


def test_a_finding_about_a_phase_leads_to_that_phase(open_report):
    page = open_report(FIXTURES / "probe-ranks")
    page.one("#findings .more summary").click()
    links = dict(zip(page.texts(".finding .id"), page.all(".finding .link"), strict=True))
    for finding, name, time in ("page_faults", "allocate", "229 ms"), (
        "cpu_copy",
        "copy",
        "103 ms",
    ):
        links[finding].click()
        assert page.selection().items() >= {"name": name, "Duration": time}.items()


def test_a_hang_without_a_length_is_shown_with_what_came_before(open_report, tmp_path):
    trace = Trace()
    trace.operation("checkpoint", trace.process(7), size=GIB)
    trace.process(9, "cuda-checkpoint").side().emit("contact", MS, step="hello", target_pid=8)
    page = open_report(trace.write(tmp_path / "trace"))
    assert page.texts("#title") == ["Replayed: Checkpoint of pid 7 (server)"]
    page.follow("#findings", "Show in timeline")
    assert page.selection().items() >= {"name": "query (unfinished)", "Duration": "0 ns"}.items()
    assert page.selection_is_drawn() and page.share_painted("operation") > 0.5


def test_a_mapping_that_failed_has_no_rate(open_report, tmp_path):
    def work(side):
        side.phase("allocate", lambda: side.staging("mmap", MS, GIB, error=12), GIB)

    page = open_report(scenes.single(work=work, result=2).write(tmp_path / "trace"))
    page.follow("#slowest", "mmap")
    for name in "mmap", "allocate", "checkpoint (failed)":
        assert page.selection()["name"] == name and "Rate" not in page.selection()
        page.press("UP")


def test_a_short_call_that_failed_is_among_its_phases_calls(open_report, tmp_path):
    def calls(side):
        for subject in range(1, 9):
            side.ioctl("RM_CONTROL", 9 * MS, subject=subject)
        side.ioctl("UVM_FREE", MS, error=12)

    trace = scenes.single(work=lambda side: side.phase("setup", lambda: calls(side)), result=2)
    page = open_report(trace.write(tmp_path / "trace"))
    page.follow("#summary", "checkpoint")
    page.press("DOWN")
    assert page.texts("#selection tr:last-child td") == ["UVM_FREE", "1", "1.00 ms", "1.00 ms", "1"]


def test_a_sweep_has_its_cost_model_and_its_prediction(open_report, tmp_path):
    folder = sweep([128 * MIB, 256 * MIB, 512 * MIB] * 2).write(tmp_path / "trace")
    page = open_report(folder)
    assert len(page.all(".model")) == 2 and len(page.all(".model .run")) == 12
    assert page.texts(".model text.link-rate") == ["the link"] * 2
    assert "allocate" in page.texts(".model tbody tr")[0]
    assert "3.00 GB/s" in page.texts(".model tbody tr")[0]
    assert page.all(".predicted") == []

    page = open_report(folder, "--predict", "140G")
    assert len(page.all("circle.predicted")) == 2
    seconds = 140 * GIB / 3e9 + 140 * GIB / 6.7e9 + 0.068 + 140 * 512 * 1e-6
    assert f"checkpoint: about {seconds:.1f} s" in page.one(".prediction").text


def test_one_size_has_no_cost_model(open_report, tmp_path):
    page = open_report(sweep([MIB]).write(tmp_path / "trace"))
    assert not page.one("#model-section").is_displayed()


def test_a_caller_alone_is_drawn(open_report, tmp_path):
    trace = Trace()
    trace.cycle(7, trace.process(8))
    page = open_report(trace.write(tmp_path / "trace"))
    assert page.share_painted("operation") > 0.8
    assert not page.one("#slowest-section").is_displayed()


def test_an_unfinished_operation_stands_out(open_report, tmp_path):
    trace = Trace()
    target = trace.process(7)
    trace.operation("checkpoint", target)
    del target.events[target.events.index(target.named("copy_end")[5]) :]
    page = open_report(trace.write(tmp_path / "trace"))
    assert page.one("#summary .badge").text == "unfinished"
    assert page.share_painted("failed") > 0.8


def test_it_follows_the_system_into_the_dark_and_the_button_out(open_report, tmp_path):
    page = open_report(sweep([MIB]).write(tmp_path / "trace"))
    body = page.one("body")
    light = body.value_of_css_property("background-color")
    page.prefer("dark")
    assert body.value_of_css_property("background-color") != light
    assert page.share_painted("operation") > 0.8
    page.one("#theme").click()
    assert body.value_of_css_property("background-color") == light
