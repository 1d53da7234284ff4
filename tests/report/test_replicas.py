"""Replicas of one snapshot that share a spool: the same pids, each in a namespace of its own."""

import contextlib
import json
import os
import subprocess

import pytest

import harness
from harness import ckscope, report
from report.transition_scenes import ROOT, SIZE, Server, transitions_of
from synthetic import EPOCH, MS, SECOND, Trace
from workloads.criu import adopt_orphans, reap
from workloads.watch import check_against_report, watching


@pytest.fixture
def sink():
    return "spool"


@pytest.fixture
def snapshot(rig, folder, criu_path, monkeypatch):
    monkeypatch.setenv("PATH", criu_path)
    adopt_orphans(True)
    server = rig.server(CKSCOPE_STORE=folder).ready()
    ckscope("snapshot", server.pid, "--to", folder / "snapshot")
    reap(server)
    adopt_orphans(False)
    return folder / "snapshot"


def start_replica(snapshot, *options):
    """The replica ends with its namespace, once `restore` has printed its report."""
    pod = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
    restore = ["sh", "-c", '"$@"; exit $?', "sh", harness.CKSCOPE, "restore", snapshot, "--json"]
    return subprocess.Popen([*pod, *restore, *options], stdout=subprocess.PIPE, text=True)


def report_of(replica):
    output, _ = replica.communicate(timeout=harness.TIMEOUT)
    assert replica.returncode == 0
    return json.loads(output)


def check_restore(found, transition, staged_bytes):
    operations = [found["operations"][index] for index in transition["operations"]]
    assert [each["action"] for each in operations] == ["restore", "unlock"]
    stages = {stage["name"]: stage["bytes"] for stage in transition["stages"]}
    assert stages["gpu_restore"] == staged_bytes


def test_each_replica_has_its_own_operations(rig, folder, snapshot):
    staged_bytes = report(rig.trace)["operations"][1]["bytes"]
    printed = []
    for _ in range(2):  # the second three get namespace numbers that the first had
        printed += map(report_of, [start_replica(snapshot) for _ in range(3)])
    for found in printed:
        assert found["warnings"] == []
        check_restore(found, *found["transitions"], staged_bytes)

    found = report(rig.trace)
    assert len(found["transitions"]) == 7
    for transition in found["transitions"][1:]:
        check_restore(found, transition, staged_bytes)
    with watching(rig.trace, folder / "watch.log") as watch:
        done = watch.until(lambda metrics: metrics.total("transition_duration_seconds_count") == 7)
    check_against_report(done, found)


@pytest.mark.parametrize("other", [dict(pid_ns=1), dict(boot_id="another host's")], ids=str)
def test_a_command_copies_nothing_of_another_process_with_the_same_pid(rig, folder, other):
    server = rig.server().ready()
    ckscope("suspend", server.pid)
    identity = dict(pid_ns=os.stat("/proc/self/ns/pid").st_ino)
    with open("/proc/sys/kernel/random/boot_id") as boot_id:
        identity.update({"boot_id": boot_id.read().strip(), **other})
    trace = Trace()
    trace.operation("restore", trace.process(server.pid, **identity))
    (written,) = trace.write(folder / "twin").iterdir()

    meanwhile = f"cp {written} {rig.trace}/{server.pid}-1.spool"
    ckscope("resume", server.pid, "--ready", meanwhile, "-o", folder / "own")
    assert (rig.trace / f"{server.pid}-1.spool").exists()
    assert [each["action"] for each in report(folder / "own")["operations"]] == [
        "restore",
        "unlock",
    ]


@contextlib.contextmanager
def pod(trace, pid_ns, start):
    """The processes that are made within are in that namespace."""
    known, trace.now = len(trace.processes), start
    yield
    for process in trace.processes[known:]:
        process.identity["pid_ns"] = pid_ns
        for event in process.named("process"):
            event.fields["pid_ns"] = pid_ns


def restore_replica(trace, pid_ns, start, clock_ns=SECOND, sequence=2):
    with pod(trace, pid_ns, start):
        server = Server(trace, ranks=1)
        (rank,) = server.ranks
        rank.sequence = sequence
        rank.identity["clock_offset_ns"] = EPOCH + clock_ns
        server.run(
            "restore", [("check", 20 * MS), ("gpu_restore", "restore"), ("unlock", "unlock")]
        )
    return server


def counts(transitions):
    return [len(transition["operations"]) for transition in transitions]


@pytest.mark.parametrize("ending", ["refused", "killed"])
def test_a_restore_that_found_no_rank_takes_none_of_its_neighbour(tmp_path, ending):
    trace = Trace()
    start = trace.now
    restore_replica(trace, 1, start)
    with pod(trace, 2, start + MS):
        server = Server(trace, ranks=0)
        server.run("restore", [("criu_tree", SECOND)], cause="no room", ends=ending == "refused")
    assert counts(transitions_of(trace, tmp_path)) == [2, 0]


def test_replicas_that_came_back_a_moment_apart_keep_their_own_clocks(tmp_path):
    trace = Trace()
    start = trace.now
    for number in range(2):
        restore_replica(trace, 1 + number, start + number * MS, SECOND + number * 8 * MS)
    for transition in transitions_of(trace, tmp_path):
        stages = {stage["name"]: stage["bytes"] for stage in transition["stages"]}
        assert stages["gpu_restore"] == SIZE and len(transition["operations"]) == 2


def test_a_replica_is_not_the_one_that_had_its_namespace_number_before(tmp_path):
    trace = Trace()
    for result in 2, 304:
        replica = trace.process(ROOT)
        replica.sequence = 2
        trace.operation("restore", replica, result=result)
    with watching(trace.write(tmp_path / "spool"), tmp_path / "watch.log") as watch:
        metrics = watch.until(lambda metrics: metrics.operations() == 2)
    assert metrics.total("operation_failures_total") == 2
    assert not metrics.series("operation_failures_total", cause="ruined")


def test_replicas_in_turn_are_one_server_but_not_its_ranks(tmp_path):
    trace = Trace()
    for _ in range(2):
        for pid in ROOT, ROOT + 1:
            rank = trace.process(pid, process_group=ROOT)
            rank.sequence = 2
            trace.operation("restore", rank)
    found = report(trace.write(tmp_path))
    assert [group["operations"] for group in found["ranks"]] == [[0, 1], [2, 3]]
    assert len({operation["server"] for operation in found["operations"]}) == 1


def test_replicas_under_other_tooling_have_their_own_marks(tmp_path):
    trace = Trace()
    start = trace.now
    for number in range(2):
        with pod(trace, 1 + number, start + number * MS):
            Server(trace, ranks=1).criu_restore(criu_pid=60)
    transitions = transitions_of(trace, tmp_path)
    assert [each["status"] for each in transitions] == ["ok", "ok"]
    for number, transition in enumerate(transitions):
        assert [each["pid_ns"] for each in transition["operations"]] == [1 + number] * 2
