"""Driver 615's custom storage, on a stand-in that follows NVIDIA's documentation."""

import csv
import json
import re

import harness
import pytest
from report.scenes import custom_storage
from synthetic import GIB, MS, SECOND
from workloads.program import perform, python
from workloads.rig import finding_ids, outline
from workloads.troubles import doctor, is_unfinished, report_when, said

NEW_DRIVER = {"LD_LIBRARY_PATH": harness.TEST_PROGRAMS / "new-driver"}
INVALID_CONTEXT, STREAM_CAPTURE = 201, 900


@pytest.fixture
def sink():
    return "spool"


def storage_caller(rig, **env):
    caller = rig.start("caller", python("workloads.storage_caller"), **{**NEW_DRIVER, **env})
    caller.ask("retain")
    return caller


def begin_checkpoint(caller, pid):
    perform(caller, pid, "lock")
    assert caller.ask("map_checkpoint", pid) == 0
    return caller.ask("save", pid)


def cycle(caller, pid):
    size = begin_checkpoint(caller, pid)
    assert caller.ask("complete", pid) == caller.ask("map_restore", pid) == 0
    caller.ask("load", pid)
    assert caller.ask("complete", pid) == 0
    perform(caller, pid, "unlock")
    return size


def phases(operation):
    return [(phase["name"], phase["duration_ns"]) for phase in operation["phases"]]


@pytest.mark.parametrize("sink, traced", [("spool", True), ("spool", False), ("lttng", True)])
def test_a_cycle(rig, traced):
    server = rig.server(traced=traced, CKSCOPE_BOOST=1, **NEW_DRIVER)
    size = cycle(storage_caller(rig, CKSCOPE_REPLAY_DEVICES=3), server.pid)
    assert server.ask("damage") == []

    report = rig.report()
    lock, checkpoint, restore, unlock = report["operations"]
    for operation, last, state in (
        (checkpoint, "teardown", "checkpointed"),
        (restore, "rebuild", "locked"),
    ):
        assert (operation["status"], operation["state_after"]) == ("ok", state)
        assert (operation["mode"], operation["bytes"]) == ("custom_storage", size)
        assert [name for name, _ in phases(operation)] == ["setup", "copy", last]
        assert sum(ns for _, ns in phases(operation)) == operation["duration_ns"]
    assert all("of 3 GPUs" in text for text in said(report, "custom_storage"))
    others = set(finding_ids(report)) - {"lock_wait", "cpu_throttled"}
    assert others == {"custom_storage"}


def test_the_stand_in_loses_what_the_caller_does_not_copy_back(rig):
    server, caller = rig.server(**NEW_DRIVER), storage_caller(rig)
    begin_checkpoint(caller, server.pid)
    for step in "complete", "map_restore", "complete":
        assert caller.ask(step, server.pid) == 0
    perform(caller, server.pid, "unlock")
    assert server.ask("damage")


def test_each_of_two_open_operations_gets_its_own_end(rig):
    first, second = rig.server(8, **NEW_DRIVER), rig.server(16, **NEW_DRIVER)
    caller = storage_caller(rig)
    sizes = [begin_checkpoint(caller, server.pid) for server in (first, second)]
    assert caller.ask("complete", first.pid) == 0
    checkpoints = rig.report()["operations"][1::2]
    assert [(each["status"], each["bytes"]) for each in checkpoints] == [
        ("ok", sizes[0]),
        ("unfinished", sizes[1]),
    ]


def test_the_states_in_between_are_named(rig):
    server, caller = rig.server(**NEW_DRIVER), storage_caller(rig)
    begin_checkpoint(caller, server.pid)
    for state in "checkpointing", "restoring":
        status = harness.ckscope("status", server.pid, "--json", env=NEW_DRIVER).stdout
        assert json.loads(status)["state"] == state
        assert re.match(f"warning: {state}: .*OperationComplete", doctor(rig, server.pid)["state"])
        refusal = harness.ckscope("resume", server.pid, env=NEW_DRIVER, status=1).stderr
        assert re.search(f"is {state}; wait for .* custom storage", refusal)
        assert f"The process stays {state}" in said(rig.report(), "unfinished")[0]
        assert caller.ask("complete", server.pid) == 0
        caller.ask("map_restore", server.pid)


def test_an_action_before_the_completion(rig):
    server, caller = rig.server(**NEW_DRIVER), storage_caller(rig)
    begin_checkpoint(caller, server.pid)
    assert caller.ask("restore", server.pid)["result"] == 401
    (text,) = said(rig.report(), "wrong_order")
    assert re.search("was checkpointing.*cuCheckpointOperationComplete", text)


def test_a_completion_that_fails_and_is_tried_again(rig):
    failing = {"CKSCOPE_REPLAY_FAIL": "complete", "CKSCOPE_REPLAY_RESULT": STREAM_CAPTURE}
    server = rig.server(CKSCOPE_REPLAY_FAIL_TIMES=1, **failing, **NEW_DRIVER)
    caller = storage_caller(rig)
    begin_checkpoint(caller, server.pid)
    assert caller.ask("complete", server.pid) == STREAM_CAPTURE
    assert re.search("from cuCheckpointOperationComplete.*capture", said(rig.report(), "failed")[0])

    assert caller.ask("complete", server.pid) == 0
    assert caller.ask("complete", server.pid) != 0
    report = rig.report()
    assert outline(report["operations"])[1:] == [("checkpoint", server.pid, "ok")]
    assert re.search("Complete for no operation", *report["warnings"])


def test_a_completion_that_hangs(rig):
    server, caller = rig.server(CKSCOPE_REPLAY_HANG="complete", **NEW_DRIVER), storage_caller(rig)
    begin_checkpoint(caller, server.pid)
    caller.send("complete", server.pid)
    report = report_when(rig, lambda last: len(last["phases"]) == 3)
    server.process.kill()
    assert is_unfinished(report["operations"][-1]) and len(report["operations"]) == 2
    assert "Complete has not returned" in said(report, "unfinished")[0]


def test_a_target_alone_does_not_call_the_mapping_a_checkpoint(rig):
    server = rig.server(**NEW_DRIVER)
    cycle(storage_caller(rig, traced=False), server.pid)
    report = rig.report()
    assert [(each["status"], each["bytes"]) for each in report["operations"][1:3]] == [
        ("unfinished", None)
    ] * 2
    assert "problem" not in {finding["severity"] for finding in report["findings"]}
    assert re.search("was completed.*caller the preload", said(report, "unfinished")[0])


def test_a_caller_without_the_primary_contexts(rig):
    server = rig.server(**NEW_DRIVER)
    caller = rig.start("caller", python("workloads.storage_caller"), **NEW_DRIVER)
    assert caller.ask("map_checkpoint", server.pid) == INVALID_CONTEXT
    report = rig.report()
    assert "target_not_traced" not in finding_ids(report)
    assert "cuDevicePrimaryCtxRetain" in said(report, "failed")[0]


def test_a_process_that_is_its_own_caller(rig):
    caller = storage_caller(rig)
    assert caller.ask("map_checkpoint", caller.pid) != 0
    assert "its own caller" in said(rig.report(), "failed")[0]


def test_an_older_driver(rig):
    caller = storage_caller(rig, **rig.site.env)
    assert caller.ask("map_checkpoint", rig.server().pid) != 0
    assert "needs driver 615" in said(rig.report(), "failed")[0]


def test_every_view_has_the_three_phases(tmp_path):
    trace = custom_storage().write(tmp_path / "trace")
    expected = [("setup", 50 * MS), ("copy", SECOND), ("teardown", 100 * MS)]
    (operation,) = harness.report(trace)["operations"]
    assert (phases(operation), operation["bytes"]) == (expected, 8 * GIB)
    assert (operation["duration_ns"], operation["caller"]["duration_ns"]) == (1150 * MS, 50 * MS)

    text = harness.ckscope("report", trace).stdout
    assert re.search(r"1.15 s +8.59 GB +7.47 GB/s +\[custom storage]", text)
    assert re.search(r"copy +1.00 s +87%.*the caller's own", text)
    details = harness.ckscope("report", trace, "-v").stdout
    assert "teardown  100 ms; in the caller's cuCheckpointOperationComplete" in details

    def export(form):
        return harness.ckscope("export", trace, "--format", form, "-o", "-").stdout

    rows = [row for row in csv.DictReader(export("csv").splitlines()) if row["level"] == "phase"]
    assert [(row["name"], int(row["duration_ns"])) for row in rows] == expected
    events = json.loads(export("perfetto"))["traceEvents"]
    slices = [each for each in events if each.get("cat") == "phase"]
    assert [(each["name"], each["dur"] * 1000) for each in slices] == expected


def test_exports_do_not_blame_the_first_call_for_the_second(tmp_path):
    def export(form):
        return harness.ckscope("export", tmp_path, "--format", form, "-o", "-").stdout

    custom_storage(result=401).write(tmp_path)
    expected = {"operation": "failed", "caller": "ok"}
    rows = csv.DictReader(export("csv").splitlines())
    assert {row["level"]: row["status"] for row in rows if row["level"] in expected} == expected
    slices = [one for one in json.loads(export("perfetto"))["traceEvents"] if "cat" in one]
    assert {s["cat"]: s["args"]["status"] for s in slices if s["cat"] in expected} == expected


def test_a_prediction_scales_the_wait_for_queued_copies(tmp_path):
    command = ("report", custom_storage().write(tmp_path), "--predict", "80G")
    (found,) = json.loads(harness.ckscope(*command, "--json").stdout)["predictions"]
    assert found["duration_ns"] == pytest.approx(50 * MS + 10 * 1100 * MS)
    text = " ".join(harness.ckscope(*command).stdout.split())
    assert "all but setup grows" in text and "memory free" not in text and "--repeat" not in text


def test_a_lock_in_another_conversation_is_no_problem_beside_it(tmp_path):
    trace = custom_storage()
    side, lock = trace.processes[0].side(), dict(function="cuCheckpointProcessLock")
    side.emit("api_begin", MS, target_pid=634, **lock)
    side.emit("api_end", MS, **lock)
    report = harness.report(trace.write(tmp_path))
    assert report["operations"][1]["conversation_unknown"]
    assert finding_ids(report) == ["custom_storage"]


def test_a_trace_without_handles_still_gets_the_end(tmp_path):
    """The first release recorded both calls, and neither the handle nor the bytes."""
    trace = custom_storage(handle=0, mapped_bytes=0, mapped_devices=0)
    (operation,) = harness.report(trace.write(tmp_path))["operations"]
    assert (operation["status"], operation["duration_ns"]) == ("ok", 1150 * MS)
    assert operation["bytes"] is None
