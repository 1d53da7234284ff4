"""Which operations count as the ranks of one server, and how they shared the time."""

import pytest
from harness import ckscope, report
from report import scenes, transition_scenes
from synthetic import GIB, MIB, MS, SECOND, Trace


def test_ranks_in_turn_take_the_sum(tmp_path):
    checkpoint, restore = report(scenes.ranks().write(tmp_path))["ranks"]
    assert (checkpoint["action"], restore["action"]) == ("checkpoint", "restore")
    assert checkpoint["operations"] == [4, 5, 6, 7]
    assert checkpoint["in_turn"] and checkpoint["most_at_once"] == 1
    assert checkpoint["wall_ns"] == pytest.approx(checkpoint["sum_ns"], rel=0.01)
    assert checkpoint["bytes"] == GIB and checkpoint["straggler"] is None


def test_ranks_at_once_take_as_long_as_the_straggler(tmp_path):
    found = report(scenes.ranks((64 * MIB, GIB, 64 * MIB), at_once=True).write(tmp_path))
    group = found["ranks"][0]
    straggler = found["operations"][group["straggler"]]
    assert not group["in_turn"] and group["most_at_once"] == 3
    assert (straggler["pid"], straggler["duration_ns"]) == (102, group["wall_ns"])

    text = ckscope("report", tmp_path).stdout
    assert "The checkpoint of 3 ranks, at once: 587 ms of wall time" in text.split("Findings")[0]
    assert sum(line.endswith(" straggler") for line in text.splitlines()) == 2


@pytest.mark.parametrize(
    "scene",
    [
        scenes.strangers,
        scenes.sweep,
        lambda: scenes.cycle(cycles=3),
        lambda: scenes.ranks(pause=60 * SECOND),
    ],
    ids=["two servers", "sweep", "cycles", "a minute apart"],
)
def test_what_merely_follows_is_no_rank(tmp_path, scene):
    assert report(scene().write(tmp_path))["ranks"] == []


def restores(folder, *spans):
    """Each span is a rank's start and time in ms, and may add its result. Pids count from 100."""
    trace = Trace()
    targets = [trace.process(100 + rank) for rank in range(len(spans))]
    origin = trace.now
    for target, (start, ms, *result) in zip(targets, spans):

        def work(side):
            side.phase("setup", lambda: side.ioctl("RM_ALLOC", ms * MS))

        trace.now = origin + start * MS
        trace.operation("restore", target, work=work, result=sum(result))
    return report(trace.write(folder))


@pytest.mark.parametrize(
    "spans, pid",
    [
        ([(0, 400), (0, 1000), (0, 400)], 101),
        ([(0, 400), (0, 1000), (0, 1010), (0, 400), (0, 400)], 102),
        ([(0, 1000), (700, 400), (700, 400)], None),
        ([(0, 1000), (0, 400), (1500, 400)], 102),
        ([(0, 400), (0, 400), (400, 400), (400, 400)], None),
        ([(0, 400), (0, 1, 2), (0, 1, 2)], None),
        ([(0, 400), (0, 1000, 2), (0, 400)], 101),
    ],
    ids=["slow", "two slow", "long but early", "late", "waves", "quick failures", "slow failure"],
)
def test_the_straggler_is_the_rank_that_others_waited_for(tmp_path, spans, pid):
    found = restores(tmp_path, *spans)
    (group,) = found["ranks"]
    index = group["straggler"]
    assert (None if index is None else found["operations"][index]["pid"]) == pid


@pytest.mark.parametrize(
    "command, action, is_blamed", [("resume", "restore", False), ("suspend", "checkpoint", True)]
)
def test_a_rank_is_not_blamed_for_its_wave(tmp_path, command, action, is_blamed):
    server = transition_scenes.Server()

    def work(side):
        side.phase("setup", lambda: side.ioctl("RM_ALLOC", 180 * MS))

    def in_waves():
        origin = server.trace.now
        for wave, rank in enumerate(server.ranks):
            server.trace.now = origin + wave * 100 * MS
            server.trace.operation(action, rank, work=work)

    server.run(command, [(f"gpu_{action}", in_waves)])
    (group,) = report(server.trace.write(tmp_path))["ranks"]
    assert (group["straggler"] is not None) == is_blamed


@pytest.mark.parametrize("failing", range(3))
def test_a_failed_rank_stays_in_the_table(tmp_path, failing):
    spans = [(rank, 100, 2) if rank == failing else (rank, 400) for rank in range(3)]
    assert [group["operations"] for group in restores(tmp_path, *spans)["ranks"]] == [[0, 1, 2]]
    for flags in (), ("-v",):
        lines = ckscope("report", tmp_path, *flags).stdout.splitlines()
        assert any(line.endswith("of wall time; 1 failed") for line in lines)
        assert any(f"pid {100 + failing} " in line and line.endswith(". failed") for line in lines)


@pytest.mark.parametrize(
    "start, order", [(0, "at once"), (320, "partly at once"), (390, "in turn")]
)
def test_touching_is_not_running_at_once(tmp_path, start, order):
    restores(tmp_path, (0, 400), (start, 400))
    assert f"2 ranks, {order}:" in ckscope("report", tmp_path).stdout


def test_ranks_that_queue_for_their_copies_ran_in_turn(tmp_path):
    trace = Trace()
    targets = [trace.process(100 + rank) for rank in range(4)]
    origin = trace.now
    for rank, target in enumerate(targets):

        def work(side):
            side.phase("setup", lambda: side.ioctl("RM_ALLOC", MS + rank * 130 * MS))
            side.phase("copy", lambda: side.copies("memcpy_in", 128 * MIB, GIB), 128 * MIB)

        trace.now = origin
        trace.operation("restore", target, size=128 * MIB, work=work)
    found = report(trace.write(tmp_path))
    assert [(group["in_turn"], group["straggler"]) for group in found["ranks"]] == [(True, None)]
    (finding,) = (each for each in found["findings"] if each["id"] == "ranks_in_turn")
    assert "their copies ran in turn" in finding["message"] and "at once" not in finding["remedy"]


def test_the_ranks_of_two_servers_are_kept_apart(tmp_path):
    trace = Trace()
    for number, model in enumerate("abab"):
        trace.operation("checkpoint", trace.process(100 + number, labels=f"model={model}"))
    groups = report(trace.write(tmp_path))["ranks"]
    assert [group["operations"] for group in groups] == [[0, 2], [1, 3]]
