"""`--history` on the page, against the JSON and the text."""

import json
import re
import shutil

import pytest
from harness import ckscope, run
from report import transition_scenes
from report.test_history import HOUR, restores, swapping
from synthetic import MIB, Trace
from views.figures import duration
from views.page import Page, complaints

INDIA = {"TZ": "IST-5:30"}
BERLIN = {"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"}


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
            duration(one["duration_ns"]) if one["timed"] else one["status"] for one in trend["runs"]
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


def test_a_selected_run_has_the_date_of_its_dot(history):
    page, _, _ = history
    dot = page.one("#history .dot.outlier")
    dot.click()
    shown = page.selection()
    assert dot.get_attribute("textContent") == f"{shown['Date']}: {shown['Duration']}"


@pytest.fixture(scope="module")
def autumn(tmp_path_factory):
    """A restore a week, to beyond the end of summer time: slower from the 22nd on, and one hang."""
    seconds = [1] * 5 + [300] + [1] * 15 + [2] * 5
    folder = tmp_path_factory.mktemp("autumn")
    trace = restores(seconds, apart=7 * 24 * HOUR).write(folder / "trace")
    ckscope("report", trace, "--history", "--html", folder / "report.html", env=BERLIN)
    return folder / "report.html"


def test_an_outlier_flattens_no_other_run_and_dates_follow_the_clocks(browser, autumn):
    page = Page(browser, autumn)
    dots = page.all(".dot")
    assert page.all(".dot.outlier") == [dots[5]]
    outlier, slower, usual = (dots[i].rect["y"] for i in (5, 21, 0))
    assert outlier < slower - 10 and slower < usual - 40
    first, changed = (page.texts(".dot")[i].split(": ")[0] for i in (0, 21))
    assert first.endswith(" CEST") and changed.endswith(" CET")
    assert f"Changed at {changed}" in page.one(".event").text


@pytest.mark.slow
def test_no_labels_touch_on_a_phone(open_report, tmp_path):
    """Around the 1st of August, which follows the 31st, and millions of seconds into the trace."""
    trace = Trace()
    server = trace.process(100)
    trace.operation("lock", server)
    trace.now += 42 * 24 * HOUR
    for _ in range(20):
        trace.now += 9 * HOUR
        trace.operation("restore", server, size=2 * MIB, copy_rate=2 * MIB)
    page = open_report(trace.write(tmp_path / "trace"), "--history")
    page.all(".dot")[-1].click()
    for width in 320, 360, 412, 1070:
        page.resize(width, 740)
        assert len(page.all(".dates text")) > 1 and page.all("#time-axis text")
        assert page.crowded_labels(".trend svg, #time-axis svg") == []


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler-utils")
def test_the_dates_are_as_large_on_paper_as_the_text(browser, autumn, tmp_path):
    boxes = run("pdftotext", "-bbox", Page(browser, autumn).print(tmp_path / "a.pdf"), "-").stdout
    words = re.findall(r'yMin="([\d.]+)".*yMax="([\d.]+)">(.*)<', boxes)
    heights = {word: float(bottom) - float(top) for top, bottom, word in words}
    assert heights["Oct"] > 0.85 * heights["median"]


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
