"""The transitions of ckscope's own commands: their stages, their operations and their outcome."""

import json

import pytest
from harness import TEST_PROGRAMS, ckscope, report, run
from report import transition_scenes as scenes
from report.transition_scenes import IMAGE, ROOT, SIZE, Server, names, transitions_of
from synthetic import MS, SECOND, US


def test_a_cold_start(tmp_path):
    snapshot, restore = transitions_of(scenes.cold_start(), tmp_path)
    assert names(snapshot) == ["check", "lock", "gpu_checkpoint", "criu_dump"]
    assert names(restore) == ["criu_tree", "criu_memory", "gpu_restore", "unlock", "ready"]
    assert [stage["bytes"] for stage in restore["stages"]] == [0, IMAGE, 2 * SIZE, 0, 0]
    assert [each["action"] for each in restore["operations"]] == ["restore"] * 2 + ["unlock"] * 2
    expected = dict(command="restore", status="ok", target_pid=ROOT, target_command="python3")
    expected.update(ranks=2, mode="store", to_first_answer=True, named_share=1, cause=None)
    assert restore.items() >= expected.items()
    assert (snapshot["to_first_answer"], snapshot["bytes"]) == (False, IMAGE + 2 * SIZE)


def test_stages_are_no_operations(tmp_path):
    found = report(scenes.untraced().write(tmp_path))
    assert (found["operations"], found["warnings"], len(found["transitions"])) == ([], [], 1)


def test_the_text(tmp_path):
    lines = ckscope("report", scenes.cold_start().write(tmp_path)).stdout.splitlines()
    first = lines.index(
        "restore  pid 100 (python3), 2 ranks   310 ms to the first answer   1.18 GB"
    )
    assert lines[first + 2].split()[:4] == ["criu_memory", "52.4", "ms", "17%"]
    assert lines[first + 2].endswith("105 MB at 2.00 GB/s")
    assert lines[first + 3].endswith("1.07 GB from the store; the copy ran at 59.2 GB/s")


def test_repeats_are_shown_by_their_median(tmp_path):
    server = Server()
    for ready in (100, 900, 300):
        server.restore(ready * MS)
    text = ckscope("report", server.trace.write(tmp_path)).stdout
    assert text.count("\nrestore  pid") == 1 and "530 ms to the first answer" in text
    assert "The median of 3, which took 330 ms to 1.13 s." in text
    assert ckscope("report", tmp_path, "-v").stdout.count("\nrestore  pid") == 3


def test_time_between_stages_has_no_name(tmp_path):
    server = Server()
    side = server.run("resume", [("check", 100 * MS)], ends=False)
    server.trace.now += 300 * MS
    side.stage("anything", 600 * MS)
    side.emit("transition_end", command="resume", status="ok")
    (transition,) = transitions_of(server.trace, tmp_path)
    assert names(transition) == ["check", "other", "anything"]
    assert transition["named_share"] == pytest.approx(0.7, abs=0.001)
    assert transition["target_pid"] == ROOT


@pytest.mark.parametrize("lost", ["stage_begin", "stage_end", "transition_begin"])
def test_either_end_of_a_span_is_enough(tmp_path, lost):
    trace = scenes.cold_start()
    command = trace.processes[-1]
    command.events = [event for event in command.events if event.name != lost]
    _, restore = transitions_of(trace, tmp_path)
    assert names(restore) == ["criu_tree", "criu_memory", "gpu_restore", "unlock", "ready"]


def test_stages_of_no_known_command_are_left_out(tmp_path):
    trace = scenes.cold_start()
    command = trace.processes[-1]
    command.events = [event for event in command.events if not event.name.startswith("transition")]
    found = report(trace.write(tmp_path))
    assert len(found["transitions"]) == 1 and "cannot be told" in found["warnings"][0]


def test_a_failure_is_placed_before_the_rollback(tmp_path):
    (transition,) = transitions_of(scenes.failed("no file"), tmp_path)
    outcome = [transition[key] for key in ("status", "stopped_in", "cause", "to_first_answer")]
    assert outcome == ["failed", "gpu_restore", "no file", False]
    assert "failed in gpu_restore" in ckscope("report", tmp_path).stdout


def test_an_unfinished_one_runs_on_with_its_operations_and_no_further(tmp_path):
    trace = scenes.killed()
    trace.now += 60 * SECOND
    trace.operation("restore", trace.processes[0])
    (transition,) = transitions_of(trace, tmp_path)
    assert (transition["status"], transition["stopped_in"]) == ("unfinished", "gpu_checkpoint")
    *_, last = transition["operations"]
    assert last["action"] == "checkpoint"
    assert (
        last["start_ns"] + last["duration_ns"] == transition["start_ns"] + transition["duration_ns"]
    )


def test_the_next_command_keeps_its_operations(tmp_path):
    server = Server()
    server.run("suspend", [("lock", "lock")], ends=False)
    server.trace.now -= 5 * SECOND - 10 * MS
    server.run("resume", [("unlock", "unlock")])
    killed, resume = transitions_of(server.trace, tmp_path)
    assert (len(killed["operations"]), len(resume["operations"])) == (2, 2)


def two_servers(**identity):
    """The second does all its work while the first is being suspended."""
    server = Server()
    other = Server(server.trace, first_pid=identity.pop("first_pid", ROOT))
    for rank in other.ranks:
        rank.identity.update(identity)
    side = server.run("suspend", [("lock", "lock"), ("x", lambda: other.at_once("checkpoint"))])
    return server.trace, side


@pytest.mark.parametrize("other", [dict(first_pid=500), dict(pid_ns=7), dict(boot_id="boot-2")])
def test_it_lists_the_operations_of_its_own_ranks(tmp_path, other):
    (transition,) = transitions_of(two_servers(**other)[0], tmp_path)
    assert [each["action"] for each in transition["operations"]] == ["lock", "lock"]


def test_ranks_in_a_container(tmp_path):
    trace, side = two_servers(pid_ns=7)
    for event in side.process.named("transition_rank"):
        event.fields["pid_ns"] = 7
    (transition,) = transitions_of(trace, tmp_path)
    assert [each["action"] for each in transition["operations"]] == ["checkpoint", "checkpoint"]


def test_a_command_prints_its_own_transition_alone(tmp_path):
    server = Server()
    server.trace.operation("restore", server.ranks[0], result=2)
    op = server.snapshot().op
    server.trace.now += US
    server.restore()
    program = TEST_PROGRAMS / "print_transition", server.trace.write(tmp_path)

    found = json.loads(run(*program, op, "--json").stdout)
    (transition,) = found["transitions"]
    assert (transition["command"], transition["operations"]) == ("snapshot", [0, 1, 2, 3])
    assert len(found["operations"]) == 4
    assert "failed" not in [finding["id"] for finding in found["findings"]]
    text = run(*program, op).stdout
    assert "snapshot  pid 100" in text and "dominant_stage" in text and "restore" not in text
    assert "lacks this run's events" in run(*program, 1, status=1).stderr
