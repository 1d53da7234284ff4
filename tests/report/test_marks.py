"""The transitions that marks make of other people's tooling."""

import pytest
from harness import report
from report import transition_scenes as scenes
from report.transition_scenes import ROOT, SIZE, Server, names, transitions_of
from synthetic import MS, SECOND

PLUGIN_RESTORES = ["criu_plugin", "gpu_restore", "criu_plugin", "unlock"]


def time_in(transition, name):
    return sum(stage["duration_ns"] for stage in transition["stages"] if stage["name"] == name)


def test_criu_with_its_plugin(tmp_path):
    dump, restore = transitions_of(scenes.own_tooling(ranks=1), tmp_path)
    assert names(dump) == ["criu_plugin", "lock", "criu_plugin", "gpu_checkpoint", "criu_dump"]
    assert names(restore) == [
        *("start", "criu_tree", "criu_memory"),
        *PLUGIN_RESTORES,
        *("criu_resume", "ready"),
    ]
    assert (dump["command"], dump["status"], dump["from_marks"]) == ("snapshot", "ok", True)
    assert (time_in(dump, "criu_dump"), time_in(restore, "criu_tree")) == (300 * MS, 40 * MS)
    assert time_in(restore, "gpu_restore") == restore["operations"][0]["duration_ns"]
    assert dump["bytes"] == restore["bytes"] == scenes.IMAGE + SIZE
    target = [restore[key] for key in ("target_pid", "target_command", "ranks", "to_first_answer")]
    assert target == [ROOT, "python3", 1, True]


def test_hooks_alone_end_where_criu_does(tmp_path):
    server = Server(ranks=0)
    for hook in "pre-restore", "post-restore", "pre-resume", "post-resume":
        server.trace.mark(hook, 10 * MS)
    (restore,) = transitions_of(server.trace, tmp_path)
    assert (names(restore), restore["duration_ns"]) == (["criu_memory", "criu_resume"], 30 * MS)
    assert (restore["status"], restore["to_first_answer"], restore["ranks"]) == ("ok", False, None)


def test_a_failed_criu_does_not_swallow_the_next(tmp_path):
    server = Server()
    server.trace.mark("pre-restore")
    server.trace.now += SECOND
    server.criu_restore()
    failed, restore = transitions_of(server.trace, tmp_path)
    assert (failed["status"], failed["stopped_in"]) == ("unfinished", "criu_memory")
    assert (failed["operations"], restore["status"], restore["ranks"]) == ([], "ok", 2)


def test_two_crius_at_once(tmp_path):
    trace = Server(ranks=0).trace
    for hook in "pre-restore", "post-restore", "post-resume":
        trace.mark(hook, 10 * MS, criu_pid=50)
        trace.mark(hook, 90 * MS if hook == "post-restore" else MS, criu_pid=60)
    times = [time_in(each, "criu_memory") for each in transitions_of(trace, tmp_path)]
    assert times == [11 * MS, 100 * MS]


@pytest.mark.parametrize("action, command", [("checkpoint", "suspend"), ("restore", "resume")])
def test_without_criu_and_with_a_stage_of_ones_own(tmp_path, action, command):
    server = Server()
    server.trace.mark("start")
    server.at_once(action)
    server.trace.mark("warm up", 5 * MS)
    server.trace.mark("ready", 70 * MS)
    server.trace.mark("ready", SECOND)
    (transition,) = transitions_of(server.trace, tmp_path)
    assert names(transition) == ["caller", f"gpu_{action}", "start", "warm up"]
    assert (transition["command"], time_in(transition, "warm up")) == (command, 70 * MS)
    assert transition["to_first_answer"] == (command == "resume")


def test_ready_ends_a_restore_of_ckscopes(tmp_path):
    server = Server()
    server.restore(ready=None)
    server.trace.mark("ready", 70 * MS)
    (restore,) = transitions_of(server.trace, tmp_path)
    assert (time_in(restore, "ready"), restore["to_first_answer"]) == (70 * MS, True)


@pytest.mark.parametrize("scene", [scenes.cold_start, scenes.failed, scenes.untraced])
def test_ready_changes_no_other_command(tmp_path, scene):
    trace = scene()
    before = transitions_of(trace, tmp_path / "before")
    trace.mark("ready", SECOND)
    assert transitions_of(trace, tmp_path / "after") == before


def test_hooks_under_ckscopes_own_command_make_no_second_transition(tmp_path):
    server = Server()
    server.run("restore", [("criu_memory", server.criu_restore)])
    (restore,) = transitions_of(server.trace, tmp_path)
    assert (names(restore), len(restore["operations"])) == (["criu_memory"], 4)


def test_stray_marks(tmp_path):
    server = Server()
    server.trace.mark("ready")
    server.trace.mark("start")
    server.at_once("lock")
    found = report(server.trace.write(tmp_path))
    assert found["transitions"] == [] and "'ready' is in no transition" in found["warnings"][0]
