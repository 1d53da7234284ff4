"""Finding one's way in the page's timeline."""

import random
import re

import pytest
from synthetic import GIB, MIB, MS, SECOND, US, Trace

pytestmark = pytest.mark.slow


@pytest.fixture
def page(open_report, tmp_path):
    trace = Trace()
    trace.cycle(trace.process(7, "server"), trace.process(8, "caller"), GIB)
    return open_report(trace.write(tmp_path / "trace"))


def width(view):
    return view[1] - view[0]


def test_the_keyboard_reaches_a_single_copy(page):
    for _ in range(40):
        if page.browser.switch_to.active_element != page.one("#timeline"):
            page.press("TAB")
    page.press("RIGHT")
    assert page.selection()["name"] == "checkpoint"
    page.press("UP")
    assert page.selection()["Caller"].startswith("pid 8 (caller) waited")
    page.press("DOWN", "DOWN")
    assert page.selection()["name"] == "allocate"
    page.press("RIGHT", "RIGHT", "DOWN", "ENTER")
    copy = page.selection()
    assert (copy["name"], copy["Bytes"], copy["Rate"]) == ("memcpy_out", "2.10 MB", "6.70 GB/s")
    assert width(page.seconds_in_view()) < 0.0004
    assert page.share_painted("memcpy") > 0.8

    page.press(*["RIGHT"] * 5)
    first, last = page.seconds_in_view()
    assert first <= float(page.selection()["Start"].split()[0]) <= last
    assert page.selection()["Start"] > copy["Start"]
    page.press("0", "ESCAPE")
    assert width(page.seconds_in_view()) >= 0.8 and page.selection() == {"name": ""}


def test_keys_and_buttons_zoom_and_pan(page):
    whole = page.seconds_in_view()
    page.one("#timeline").send_keys("-a")
    page.settle()
    assert page.seconds_in_view() == whole
    page.press("+", "+", "+")
    near = page.seconds_in_view()
    assert width(near) < width(whole) / 4
    page.press("d", "d", "d")
    assert page.seconds_in_view()[0] > near[0]
    page.one("#zoom-all").click()
    page.settle()
    assert page.seconds_in_view() == whole


def test_the_pointer_names_selects_fits_and_drags(page):
    canvas = page.one("#spans")
    row_of_phases = 24 + 2.5 * 18 - canvas.size["height"] / 2
    page.pointer().move_to_element_with_offset(canvas, -300, int(row_of_phases)).perform()
    assert page.one("#tooltip").text == "allocate · 358 ms · 1.07 GB · 3.00 GB/s"
    page.pointer().double_click().perform()
    page.settle()
    assert "; 262 k faults;" in page.selection()["Time"]
    fitted = page.seconds_in_view()
    assert width(fitted) < 0.4
    page.pointer().drag_and_drop_by_offset(canvas, -400, 0).perform()
    page.settle()
    assert page.seconds_in_view()[1] > fitted[1]
    assert page.selection()["name"] == "allocate"


def test_the_wheel_zooms_only_with_control(page):
    def turn_wheel(modifiers):
        canvas = page.one("#spans")
        box = page.browser.execute_script("return arguments[0].getBoundingClientRect()", canvas)
        event = dict(type="mouseWheel", x=600, y=box["top"] + 30, deltaX=0, deltaY=-200)
        page.browser.execute_cdp_cmd("Input.dispatchMouseEvent", dict(event, modifiers=modifiers))
        page.settle()
        return page.seconds_in_view()

    whole = page.seconds_in_view()
    assert turn_wheel(modifiers=0) == whole
    assert width(turn_wheel(modifiers=2)) < width(whole)


def test_calls_survive_their_packing(open_report, tmp_path):
    """Gaps and durations of every length, on two threads."""
    seeded, expected = random.Random(1), []

    def calls(side):
        for _ in range(12):
            side.process.trace.now += 2 ** seeded.randrange(10, 44)
            ns = seeded.randrange(100, 999)
            side.call("ioctl", "RM_FREE", ns * US, tid=70)
            expected.append((side.process.events[-2].time, f"{ns} us"))
            side.ioctl("UVM_FREE", US)

    trace = Trace()
    trace.operation(
        "checkpoint", trace.process(7), work=lambda side: side.phase("setup", lambda: calls(side))
    )
    page = open_report(trace.write(tmp_path / "trace"))
    page.follow("#slowest", "RM_FREE")
    page.press(*["LEFT"] * 12)
    origin = expected[0][0] / SECOND - float(page.selection()["Start"].split()[0])
    for start, duration in expected:
        call = page.selection()
        assert (call["name"], call["Thread"], call["Duration"]) == ("RM_FREE", "70", duration)
        assert float(call["Start"].split()[0]) == pytest.approx(start / SECOND - origin, abs=2e-6)
        page.press("RIGHT")


def test_equal_pids_get_lanes_of_their_own_and_every_lane_is_reached(open_report, tmp_path):
    trace = Trace()
    for namespace in range(1, 21):
        trace.operation("checkpoint", trace.process(1, pid_ns=namespace), size=4 * MIB)
    page = open_report(trace.write(tmp_path / "trace"))
    page.one("#timeline").send_keys("0")
    page.press("RIGHT", *["UP"] * 40)
    assert page.selection()["Target"] == "pid 1 (server) in namespace 1"
    page.press(*["DOWN"] * 60)
    assert page.selection()["Target"] == "pid 1 (server) in namespace 20"
    assert page.one("#lanes").get_property("scrollTop") > 0
    assert page.share_painted("allocate") > 0


def test_a_mostly_idle_trace_opens_on_its_longest_operation(open_report, tmp_path):
    trace = Trace()
    target = trace.process(7)
    trace.operation("lock", target, wait_ns=5 * MS)
    trace.now += 3600 * SECOND
    trace.operation("checkpoint", target, size=GIB)
    first, last = open_report(trace.write(tmp_path / "trace")).seconds_in_view()
    assert 3599 < first < last < 3602


def test_a_run_of_copies_is_not_shown_as_one_copy(open_report, tmp_path):
    def run_of(side, copies):
        times = dict(began_ns=8 * MS, copy_ns=7 * MS, covered_ns=7 * MS, longest_ns=MS)
        side.emit("copy_run", 8 * MS, call="memcpy_out", copies=copies, bytes=16 * MIB, **times)

    def work(side):
        side.phase("copy", lambda: [run_of(side, copies) for copies in (8, 9)], 32 * MIB)

    trace = Trace()
    trace.operation("checkpoint", trace.process(7), size=32 * MIB, work=work)
    page = open_report(trace.write(tmp_path / "trace"))
    page.one("#timeline").send_keys("0")
    page.press("RIGHT", "DOWN", "DOWN", "LEFT")
    for copies in 8, 9:
        shown = page.selection()
        assert (shown["name"], shown["Duration"]) == ("run of memcpy_out", "8.00 ms")
        assert shown["Copies"].startswith(f"{copies},")
        page.press("RIGHT")


def test_a_brief_copy_has_its_rate_at_any_width(open_report, tmp_path):
    trace = Trace()
    target = trace.process(7)
    trace.operation("checkpoint", target, size=64 * MIB, copy_rate=26e9)
    trace.now += 60 * SECOND
    trace.operation("lock", target)
    page = open_report(trace.write(tmp_path / "trace"))
    page.one("#timeline").send_keys("0")
    (rate,) = re.findall(r"(25\.\d GB/s); ", page.texts("#summary")[0])
    for width in 1280, 360:
        page.resize(width, 740)
        assert page.texts("#throughput .peak") == [f"fastest copy in view: {rate} on average"]
        assert page.texts("#throughput .tick")[-1] == "20 GB/s"
    page.press("+", "+")
    assert page.texts("#throughput .peak") == [""]


def test_one_finger_pans_or_scrolls_and_two_zoom(page):
    page.browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": True})
    try:
        page.browser.refresh()
        page.resize(360, 500)
        page.follow("#summary", "checkpoint")
        fitted, top = page.seconds_in_view(), page.box("#spans")["top"]
        y = top + 30
        page.swipe([[190, y], [230, y]], [[110, y], [310, y]])
        near = page.seconds_in_view()
        assert width(near) < width(fitted) / 2
        page.swipe([[300, y]], [[100, y]])
        later = page.seconds_in_view()
        assert later[0] > near[0] and page.box("#spans")["top"] == top
        page.swipe([[200, y]], [[200, y + 150]])
        assert page.seconds_in_view() == later and page.box("#spans")["top"] > top + 50
    finally:
        page.browser.execute_cdp_cmd("Emulation.setTouchEmulationEnabled", {"enabled": False})


def test_back_returns_to_where_a_jump_began(page):
    def state():
        page.settle()
        return page.box("main")["top"], page.selection(), page.seconds_in_view()

    page.resize(1000, 500)
    states = []
    for link in page.one("#findings .link"), page.all("#slowest .link")[-1]:
        page.browser.execute_script("arguments[0].scrollIntoView({ block: 'center' })", link)
        states.append(state())
        link.click()
        arrived = state()
        assert arrived[0] != states[-1][0]
    page.browser.back()
    assert state() == states[1] and page.browser.switch_to.active_element == link
    page.browser.forward()
    assert state() == arrived
    page.browser.back()
    page.browser.back()
    assert state() == states[0]
