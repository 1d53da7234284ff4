"""`--history` on the page, against the JSON and the text."""

import json

import pytest
from harness import ckscope
from report import transition_scenes
from report.test_history import swapping
from synthetic import Trace
from views.figures import duration
from views.page import Page, complaints

INDIA = {"TZ": "IST-5:30"}


@pytest.fixture(scope="module")
def history(browser, tmp_path_factory):
    trace, folder = swapping(), tmp_path_factory.mktemp("history")
    trace.operation("restore", trace.processes[1], result=2)
    command = ["report", trace.write(folder / "trace"), "--history"]
    text = ckscope(*command, "--html", folder / "report.html", env=INDIA).stdout
    found = json.loads(ckscope(*command, "--json").stdout)
    yield Page(browser, folder / "report.html"), found, " ".join(text.split())
    assert complaints(browser) == []


def trends_of(found):
    return [
        trend for server in found["history"] for trend in server["trends"] if not trend["minor"]
    ]


def test_the_figures_are_the_jsons_and_the_sentences_the_texts(history):
    page, found, text = history
    assert page.texts(".name-of-server") == [server["server"] for server in found["history"]]
    assert page.records(".trend", title=".title", badge=".badge", figures="dd") == [
        {
            "title": [trend["title"]],
            "badge": [trend["direction"]],
            "figures": [str(len(trend["runs"]))]
            + [duration(trend[f"{name}_ns"]) for name in ("median", "p95", "worst", "last")],
        }
        for trend in trends_of(found)
    ]
    sentences = page.texts(".server h3 .muted, .event span")
    assert len(sentences) == 4 and all(sentence in text for sentence in sentences)


def test_the_plot_has_every_run_and_every_level(history):
    page, found, _ = history
    plots = page.records(".trend", dots=".dot", levels=".level", changes=".change")
    for plot, trend in zip(plots, trends_of(found), strict=True):
        assert [dot.split(": ")[1] for dot in plot["dots"]] == [
            duration(run["duration_ns"]) if run["timed"] else run["status"] for run in trend["runs"]
        ]
        assert len(plot["levels"]) - 1 == len(plot["changes"]) == len(trend["changes"])


def test_a_change_is_drawn_at_its_run_in_the_texts_time_zone(history):
    page, _, _ = history
    (change,) = page.all("#history .change")
    trend = change.find_element("xpath", "ancestor::*[@class='trend']")
    dots = trend.find_elements("css selector", ".dot")
    before, first = dots[24].rect, dots[25].rect
    assert first["x"] <= change.rect["x"] <= first["x"] + first["width"]
    assert first["y"] < before["y"] - 40
    when = dots[25].get_attribute("textContent").split(": ")[0]
    assert when.endswith(" IST") and f"Changed at {when}" in trend.text


def test_a_run_and_a_change_lead_to_the_timeline(history):
    page, found, _ = history
    page.one("#history .dot.failed").click()
    assert page.selection()["name"] == "restore (failed)"
    page.one("#history .event.advice .link").click()
    (change,) = [change for trend in trends_of(found) for change in trend["changes"]]
    assert page.selection()["Start"] == f"{change['start_ns'] / 1e9:.6f} s"


def test_a_transition_has_its_trend(open_report, tmp_path):
    folder = transition_scenes.cold_start().write(tmp_path / "trace")
    assert not open_report(folder).one("#history").is_displayed()
    page = open_report(folder, "--history")
    assert page.texts(".trend .title")[:2] == ["whole snapshot", "whole restore"]
    page.all("#history .dot")[1].click()
    assert page.selection().items() >= {"name": "restore", "In a named stage": "100%"}.items()


def test_servers_that_are_left_out_are_counted(open_report, tmp_path):
    trace = Trace()
    for pid in range(1, 104):
        trace.operation("lock", trace.process(pid), result=2 * (pid == 1))
    page = open_report(trace.write(tmp_path / "trace"), "--history")
    assert len(page.all(".server")) == 100 and "And 3 more servers" in page.one("#history").text
    assert page.records(".trend", figures="dd")[0] == {"figures": ["1"]}
