"""A rank that has only called cuInit, as an API server has, beside one that does the work."""

import pytest

from harness import ckscope, eventually, report
from report import store_scenes
from synthetic import GIB, MIB, MS, Trace
from workloads.program import python
from workloads.rig import finding_ids
from workloads.watch import check_against_report, watching

FRONT = """
import ctypes, os, subprocess, sys
engine = subprocess.Popen(sys.argv[1:])
os.environ["CKSCOPE_REPLAY_CONTEXT"] = "0"
assert ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
open("front.ready", "w").close()
engine.wait()
"""


@pytest.fixture
def sink():
    return "spool"


def test_it_changes_nothing_of_what_is_said_about_the_copy(rig, folder):
    (folder / "store").mkdir()
    engine = python("workloads.memory_server", 4)
    server = rig.start(
        "server", [*engine[:2], "-c", FRONT, *engine], CKSCOPE_STORE=folder / "store"
    )
    server.ready()
    eventually((folder / "front.ready").exists)
    assert " to the store; " in ckscope("suspend", server.process.pid).stdout
    assert " from the store; " in ckscope("resume", server.process.pid).stdout

    found = report(rig.trace)
    assert [(each["ranks"], each["mode"]) for each in found["transitions"]] == [(2, "store")] * 2
    assert found["ranks"] == []
    assert ckscope("report", "-v", rig.trace).stdout.count("[nothing to copy]") == 2
    ckscope("report", rig.trace, "--html", folder / "page.html")
    assert " from the store; " in (folder / "page.html").read_text()


def restores(*sizes):
    """An idle rank for each 0. It is asked last, and so ends after all the others."""
    trace = Trace()
    targets = [trace.process(100 + rank) for rank in range(len(sizes))]
    origin = end = trace.now
    for target, size in zip(targets, sizes):
        if size:
            trace.now = origin
            options = store_scenes.options("restore", size, copy_rate=2e9)
        else:
            trace.now = end
            options = dict(work=lambda side: side.phase("setup", lambda: side.ioctl("RM_FREE", MS)))
        trace.operation("restore", target, size=size, **options)
        end = max(end, trace.now)
    return trace


@pytest.mark.parametrize(
    "sizes, straggler",
    [((GIB, 0), None), ((GIB, GIB, 0, 0, 0), None), ((64 * MIB, GIB, 0), 101)],
    ids=["one engine", "even engines", "uneven engines"],
)
def test_only_ranks_that_copy_are_compared(tmp_path, sizes, straggler):
    found = report(restores(*sizes).write(tmp_path))
    blamed = [group["straggler"] for group in found["ranks"] if group["straggler"] is not None]
    assert [found["operations"][i]["pid"] for i in blamed] == ([straggler] if straggler else [])
    assert ("straggler" in finding_ids(found)) == bool(straggler)
    assert "ranks_in_turn" not in finding_ids(found)


def test_the_last_operation_is_that_of_a_rank_that_copied(tmp_path):
    spool = restores(GIB, 0).write(tmp_path / "spool")
    found = report(spool)
    with watching(spool, tmp_path / "watch.log") as watch:
        metrics = watch.until(lambda metrics: metrics.operations() == 2)
    check_against_report(metrics, found)
    seconds = found["operations"][0]["duration_ns"] / 1e9
    assert metrics.total("last_operation_duration_seconds") == pytest.approx(seconds)
