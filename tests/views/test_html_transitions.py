"""Transitions and the store on the page."""

import re

import pytest
from report import store_scenes
from report import transition_scenes as scenes
from synthetic import MS
from views.test_html import HOSTILE


def test_a_cold_start_comes_first_and_is_on_the_timeline(open_report, tmp_path):
    page = open_report(scenes.cold_start().write(tmp_path / "trace"))
    assert page.texts("h1") == ["Replayed: Snapshot and restore of pid 100 (python3)"]
    _, restore = page.texts("#transitions .series")
    assert "310 ms to the first answer" in restore
    assert "criu_memory52.4 ms17%105 MB at 2.00 GB/s" in restore

    page.follow("#transitions", "restore")
    assert page.selection().items() >= {"name": "restore", "In a named stage": "100%"}.items()
    assert page.share_painted("gpu") > 0.3
    page.press("DOWN")
    assert page.selection().items() >= {"name": "gpu_restore", "Of the restore": "44%"}.items()


def test_a_finding_leads_to_the_longest_part_of_its_stage(open_report, tmp_path):
    server = scenes.Server()
    server.run("snapshot", [("save", 200 * MS), ("check", 400 * MS), ("save", 300 * MS)])
    page = open_report(server.trace.write(tmp_path / "trace"))
    assert "is save: 500 ms" in page.one(".finding .message").text
    page.follow("#findings", "Show in timeline")
    shown = {"name": "save", "Duration": "300 ms", "With the others of its name": "500 ms"}
    assert page.selection().items() >= shown.items()


@pytest.mark.parametrize(
    "scene, shown",
    [
        (scenes.failed, "failed in gpu_restore: pid 102 has no store file"),
        (scenes.killed, "unfinished in gpu_checkpoint"),
        (scenes.untraced, "1.07 GB at 537 MB/s"),
        (lambda: scenes.one_stage(HOSTILE), HOSTILE),
    ],
)
def test_any_transition_can_be_explored(open_report, tmp_path, scene, shown):
    page = open_report(scene().write(tmp_path / "trace"))
    assert shown in page.texts("#transitions")[0] and not page.all("img")
    page.follow("#findings", "Show in timeline")
    for key in "UP", "DOWN", "RIGHT", "DOWN":
        page.press(key)
        assert page.selection()["Duration"]
        assert not re.search("undefined|null|NaN", page.one("main").text)


def test_the_stores_file_is_beside_its_operation(open_report, tmp_path):
    page = open_report(store_scenes.in_memory().write(tmp_path / "trace"))
    assert page.texts("#summary .badge") == ["store, in memory"]
    assert not page.one("#transitions").is_displayed()
    page.follow("#summary", "checkpoint")
    for section in "#summary", "#selection":
        (line,) = [line for line in page.texts(f"{section} .line") if store_scenes.PATH in line]
        assert "no room" in line
