"""ckscope compare, and its exit status for CI."""

import json

import pytest
from harness import ckscope
from report import scenes, transition_scenes
from synthetic import GIB, MIB, MS, SECOND


@pytest.fixture
def compare(tmp_path):
    def run(before, after, *flags, status=0):
        folders = before.write(tmp_path / "a"), after.write(tmp_path / "b")
        return ckscope("compare", *folders, *flags, status=status)

    return run


def slower():
    """The copy takes twice as long, and so the checkpoint 27% longer."""
    return scenes.cycle(copy_rate=3.35e9)


def test_phases_are_set_side_by_side(compare):
    found = json.loads(compare(scenes.cycle(), slower(), "--json").stdout)
    checkpoint = found["operations"][1]
    changes = {phase["name"]: round(phase["change_percent"]) for phase in checkpoint["phases"]}
    assert changes == {"allocate": 0, "setup": 0, "copy": 100, "teardown": 0}
    assert round(checkpoint["change_percent"]) == 27
    assert found["replayed"] and not found["exceeded"]

    text = compare(scenes.cycle(), slower()).stdout
    assert "  copy         161 ms    321 ms   +99.7%" in text and text.count("REPLAYED") == 2


@pytest.mark.parametrize(
    "limit, status", [("10", 3), ("10%", 3), (" 2.5 % ", 3), ("0", 3), ("50", 3), ("100%", 0)]
)
def test_fail_above(compare, limit, status):
    done = compare(scenes.cycle(), slower(), "--fail-above", limit, status=status)
    assert ("above the limit" in done.stdout) == ("checkpoint" in done.stderr) == bool(status)


@pytest.mark.parametrize("limit", ["0", "2.5", "100", "0.00001", "999999999"])
def test_a_limit_is_printed_as_it_was_typed(compare, limit):
    done = compare(scenes.cycle(), scenes.cycle(), "--fail-above", limit)
    assert f"Within the limit of {limit}%" in done.stdout


def test_an_exceeded_limit_has_no_exponent(compare):
    done = compare(scenes.cycle(), slower(), "--fail-above", "0.00001", status=3)
    assert "more than 0.00001% up" in done.stderr


def test_faster_never_fails(compare):
    compare(slower(), scenes.cycle(), "--fail-above", "0")


def test_noise_in_a_short_operation_does_not_fail(compare):
    lock = scenes.single("lock")
    compare(lock, scenes.single("lock", wait_ns=3 * MS), "--fail-above", "10")
    compare(lock, scenes.single("lock", wait_ns=30 * MS), "--fail-above", "10", status=3)


def test_one_outlier_does_not_move_the_median(compare):
    after = scenes.cycle(cycles=2)
    after.operation("checkpoint", after.processes[0], size=GIB, copy_rate=1e9)
    compare(scenes.cycle(), after, "--fail-above", "1")


def test_the_worst_case_stands_beside_the_median(compare):
    before, after = scenes.cycle(), scenes.cycle(cycles=2)
    after.operation("checkpoint", after.processes[0], size=GIB, copy_rate=1e9)
    text = compare(before, after).stdout
    assert "median A  median B  worst A  worst B" in text
    assert "  copy         161 ms    161 ms   161 ms   1.07 s   +0.0%" in text
    checkpoint = json.loads(compare(before, after, "--json").stdout)["operations"][1]
    assert checkpoint["a_worst_ns"] == checkpoint["a_ns"] == checkpoint["b_ns"]
    assert round((checkpoint["b_worst_ns"] - checkpoint["b_ns"]) / MS) == 1073 - 160


def test_a_stage_of_the_worst_transition_alone_is_shown(compare):
    server = transition_scenes.Server()
    for extra in [], [], [("ready_again", 3 * SECOND)]:
        server.run("resume", [("gpu_restore", "restore"), ("unlock", MS), *extra])
    found = compare(transition_scenes.one_stage("unlock", MS), server.trace, "--json")
    (resume,) = json.loads(found.stdout)["transitions"]
    stage = resume["stages"][-1]
    assert (stage["name"], stage["b_ns"]) == ("ready_again", 0)
    assert round(stage["b_worst_ns"] / MS) == round((resume["b_worst_ns"] - resume["b_ns"]) / MS)
    assert round(stage["b_worst_ns"] / MS) == 3000


def test_a_new_failure_exceeds_any_limit(compare):
    after = scenes.single()
    after.operation("restore", after.processes[0], result=2)
    assert "failed" in compare(scenes.cycle(), after, "--fail-above", "900", status=3).stderr


def test_sizes_are_paired(compare):
    before, after = scenes.sweep((256 * MIB, GIB)), scenes.sweep((GIB, 2 * GIB))
    found = json.loads(compare(before, after, "--json", "--fail-above", "1").stdout)
    sizes = [pair["b"]["bytes"] for pair in found["operations"] if pair["action"] == "checkpoint"]
    assert sizes == [GIB + scenes.CONTEXT]
    assert len(found["a"]["unpaired"]) == len(found["b"]["unpaired"]) == 2


def test_stock_is_compared_with_boost(compare):
    assert "5.6 times as fast" in compare(scenes.single(), scenes.boosted()).stdout


def test_single_sizes_that_differ_are_compared_with_a_warning(compare):
    assert "The sizes differ" in compare(scenes.cycle(), scenes.cycle(2 * GIB)).stdout


def test_nothing_comparable_is_an_error(compare):
    done = compare(scenes.sweep((64 * MIB, 128 * MIB)), scenes.sweep((GIB, 2 * GIB)), status=1)
    assert "nothing to compare" in done.stderr


@pytest.mark.parametrize("limit", ["", "-5", "ten", "nan", "1e3", "10%%", "1,5"])
def test_a_bad_limit_is_wrong_usage(compare, limit):
    compare(scenes.single(), scenes.single(), f"--fail-above={limit}", status=2)
