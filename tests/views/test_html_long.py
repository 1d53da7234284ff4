"""A trace too long to draw in full."""

from types import SimpleNamespace

import pytest
from harness import report
from synthetic import MIB, SECOND, Trace
from views.figures import duration
from views.page import Page, complaints, write_page


@pytest.fixture(scope="module")
def long_trace(tmp_path_factory):
    """The largest of 2,104 operations comes first, and its calls alone are past the budget."""
    trace = Trace()
    first, other = trace.process(7), trace.process(8)
    trace.operation("checkpoint", first, size=64 * MIB)
    copy = first.named("copy_end")[0]
    many = SimpleNamespace(encode=lambda: copy.encode() * 100_000)  # one by one, they take seconds
    first.events.insert(first.events.index(copy), many)
    for _ in range(3):
        trace.operation("lock", first)
    trace.now += SECOND
    for _ in range(525):
        trace.cycle(other, size=2 * MIB)
    return trace.write(tmp_path_factory.mktemp("trace"))


@pytest.fixture(scope="module")
def page(browser, long_trace, tmp_path_factory):
    yield Page(browser, write_page(long_trace, tmp_path_factory.mktemp("page") / "report.html"))
    assert complaints(browser) == []


def test_it_says_what_it_leaves_out(page):
    (note,) = page.texts("#left-out")
    assert 90 < int(note.split(": ")[1].split()[0]) < 104
    assert "without calls or throughput: 1 of" in note


def test_an_old_operation_that_is_named_keeps_its_phases(page, long_trace):
    page.follow("#slowest", "mmap")
    slowest = report(long_trace)["operations"][0]
    shown = page.selection()
    assert (shown["name"], shown["Duration"]) == ("checkpoint", duration(slowest["duration_ns"]))
    assert shown["Calls"] == "left out of this page"
    page.press("DOWN")
    assert page.selection()["name"] == "teardown"


def test_a_later_one_has_its_calls(page):
    page.one("#timeline").send_keys("0")
    page.press("RIGHT", *["DOWN"] * 6, "RIGHT")
    assert page.selection().items() >= {"Target": "pid 8 (server)", "Thread": "9"}.items()
