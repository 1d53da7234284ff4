"""What the report, the page and `watch` make of the starts."""

import pytest

import harness
from workloads.watch import watching


def test_the_restored_stand_beside_the_ordinary(without_own_criu, app):
    spool, labels = app.snapshots / "spool", {"CKSCOPE_LABELS": "model=m"}
    spool.mkdir(parents=True)
    with watching(spool, app.folder / "watch.log") as watch:
        idle = watch.metrics().series("starts_total", result="restored")
        assert idle == [({"cause": "none", "result": "restored"}, 0)]
        for kind in "first", "restored", "restored":
            app.once(kind, env=labels)
        app.once("ordinary", env={**labels, "PATH": "/nowhere"})
        metrics = watch.until(lambda metrics: metrics.total("starts_total", model="m") == 4)
    counted = {(at["result"], at["cause"]): n for at, n in metrics.series("starts_total") if n}
    assert counted == {
        ("first", "no_snapshot"): 1,
        ("restored", "none"): 2,
        ("ordinary", "unable"): 1,
    }

    transitions = harness.report(spool)["transitions"]
    commands = ["start", "snapshot", "restore", "restore", "restore", "start"]
    assert [each["command"] for each in transitions] == commands
    first, *restored, _ = app.starts()
    assert sum(each["duration_ns"] for each in transitions[:3]) <= first["duration_ns"] + 10**7
    for start in restored:
        assert start["saved_ns"] == first["ordinary_ns"] - start["duration_ns"]
    seconds = sum(start["duration_ns"] for start in restored) / 1e9
    assert metrics.total("start_duration_seconds_sum", result="restored") == pytest.approx(seconds)

    page = app.folder / "report.html"
    text = " ".join(harness.ckscope("report", spool).stdout.split())
    harness.ckscope("report", spool, "--html", page)
    for view in text, page.read_text():
        assert "the median of 2; " in view and "against an ordinary start of" in view
        assert "there is no criu on the PATH" in view


def test_new_weights_fail_no_gate(app):
    app.once("first")
    app.write("model/weights", "other")
    app.once("first")
    transitions = harness.report(app.snapshots / "spool")["transitions"]
    first_start = ["start", "snapshot", "restore"]
    assert [each["command"] for each in transitions] == [*first_start, "check", *first_start]
    harness.ckscope("report", app.snapshots / "spool", "--check")


def test_a_failed_warm_up_is_blamed_on_its_own_stage(app):
    app.once("ordinary", "--warm-up", "false")
    assert harness.report(app.snapshots / "spool")["transitions"][0]["stopped_in"] == "warm_up"
