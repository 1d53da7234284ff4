"""Transitions and the store in the exports and in `compare`."""

import csv
import json

from harness import ckscope, report
from report import store_scenes
from report import transition_scenes as scenes
from report.scenes import HOSTILE
from synthetic import GIB, MS


def exported(folder, name):
    return ckscope("export", folder, f"--format={name}", "-o", "-").stdout


def rows(folder, level):
    table = csv.DictReader(exported(folder, "csv").splitlines())
    return [row for row in table if row["level"] == level]


def slices(folder, category):
    events = json.loads(exported(folder, "perfetto"))["traceEvents"]
    return [event for event in events if event.get("cat") == category]


def test_both_exports_have_the_reports_stages(tmp_path):
    transitions = report(scenes.own_tooling().write(tmp_path))["transitions"]
    stages = [stage for transition in transitions for stage in transition["stages"]]
    expected = [(s["name"], s["start_ns"], s["duration_ns"], s["bytes"]) for s in stages]
    assert expected == [
        (row["name"], int(row["start_ns"]), int(row["duration_ns"]), int(row["bytes"]))
        for row in rows(tmp_path, "stage")
    ]
    assert expected == [
        (each["name"], round(each["ts"] * 1000), round(each["dur"] * 1000), each["args"]["bytes"])
        for each in slices(tmp_path, "stage")
    ]
    assert [row["name"] for row in rows(tmp_path, "transition")] == ["snapshot", "restore"]
    assert [each["name"] for each in slices(tmp_path, "transition")] == ["snapshot", "restore"]


def test_a_failure_in_both_exports(tmp_path):
    scenes.failed("no file").write(tmp_path)
    (whole,) = rows(tmp_path, "transition")
    assert (whole["status"], whole["error"], whole["operation"]) == ("failed", "no file", "")
    assert [row["status"] for row in rows(tmp_path, "stage")] == ["ok", "failed", "ok"]
    assert {(row["name"], row["error"]) for row in rows(tmp_path, "store")} == {
        ("refused", "missing")
    }
    assert slices(tmp_path, "transition")[0]["args"]["cause"] == "no file"
    assert slices(tmp_path, "stage")[1]["args"]["status"] == "failed"


def test_the_store_in_both_exports(tmp_path):
    store_scenes.on_disk(open_ns=MS, close_ns=2 * MS).write(tmp_path)
    (row,) = rows(tmp_path, "store")
    assert (row["path"], row["bytes"]) == (store_scenes.PATH, str(GIB))
    assert row["duration_ns"] == str(453 * MS)
    assert slices(tmp_path, "operation")[0]["args"]["store"]["access"] == "direct"


def test_a_stages_name_stays_text(tmp_path):
    scenes.one_stage(HOSTILE + ",x").write(tmp_path)
    assert rows(tmp_path, "stage")[1]["name"].startswith("'=cmd")
    assert rows(tmp_path, "stage")[1]["status"] == "ok"
    for command in ("report", tmp_path), ("compare", tmp_path, tmp_path):
        text = ckscope(*command).stdout
        assert "\\x1b" in text and "\x1b" not in text


def test_stock_with_marks_against_the_store(tmp_path):
    folders = scenes.own_tooling(store=False).write(tmp_path / "a"), tmp_path / "b"
    scenes.cold_start().write(folders[1])
    _, restore = json.loads(ckscope("compare", *folders, "--json").stdout)["transitions"]
    assert (restore["command"], restore["a"]["mode"], restore["b"]["mode"]) == (
        "restore",
        "stock",
        "store",
    )
    stages = {stage["name"]: stage for stage in restore["stages"]}
    assert stages["criu_memory"]["change_percent"] < -90 and stages["criu_plugin"]["b_ns"] == 0
    assert "B: whole restore with the store" in ckscope("compare", *folders).stdout


def test_a_slower_stage_exceeds_the_limit(tmp_path):
    before = scenes.cold_start(ready=80 * MS).write(tmp_path / "a")
    after = scenes.cold_start(ready=100 * MS).write(tmp_path / "b")
    done = ckscope("compare", before, after, "--fail-above=10", status=3)
    assert "the whole restore's ready went from 80.0 ms to 100 ms" in done.stderr
    ckscope("compare", after, before, "--fail-above=10")


def test_a_new_failure_exceeds_the_limit_also_without_operations(tmp_path):
    before = scenes.untraced().write(tmp_path / "a")
    server = scenes.Server(scenes.untraced())
    server.run("resume", [("check", MS)], cause="the card is full")
    after = server.trace.write(tmp_path / "b")
    done = ckscope("compare", before, after, "--fail-above=10", status=3)
    assert "whole resume, failed, 1 run" in done.stdout and "status is failed" in done.stderr
    ckscope("compare", after, after, "--fail-above=10")
