"""CKSCOPE_DETAIL=summary tells the same story as a full trace, in fewer bytes."""

import contextlib
import csv
import io
from pathlib import Path

import pytest

import harness
from synthetic import MIB
from workloads.program import PATIENCE, perform
from workloads.rig import Rig, check_cycles, finding_ids
from workloads.summary import essentials, spool_bytes

DETAILS = ("full", "summary")


@pytest.fixture
def rigs(site, tmp_path):
    with contextlib.ExitStack() as stack:
        yield {
            detail: stack.enter_context(contextlib.closing(Rig(site, tmp_path / detail)))
            for detail in DETAILS
        }


def problems(report):
    """The other findings follow the clock, which differs between two runs."""
    return [finding["id"] for finding in report["findings"] if finding["severity"] == "problem"]


def copy_phase(operation):
    (phase,) = (phase for phase in operation["phases"] if phase["name"] == "copy")
    return phase


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"CKSCOPE_BOOST": 1},
        {"CKSCOPE_STORE": "."},
        {"CKSCOPE_REPLAY_BUFFERS": 3, "CKSCOPE_REPLAY_THREADS": 4},
        {"CKSCOPE_REPLAY_FAIL": "copy-out"},
        {"CKSCOPE_REPLAY_FAIL": "copy-in"},
    ],
    ids=["stock", "boost", "store", "threads", "failed checkpoint", "failed restore"],
)
def test_the_same_phases_bytes_and_calls(rigs, settings):
    reports = []
    for detail, rig in rigs.items():
        server, caller = rig.server(32, CKSCOPE_DETAIL=detail, **settings), rig.caller()
        for action in ("lock", "checkpoint", "restore"):
            caller.ask(action, server.pid)
        reports.append(rig.report())
    full, summary = (list(map(essentials, report["operations"])) for report in reports)
    assert len(full) == 3 and summary == full
    assert problems(reports[0]) == problems(reports[1])

    copy = copy_phase(reports[1]["operations"][1])
    assert (copy["copy_threads"] > 1) == ("CKSCOPE_REPLAY_THREADS" in settings)
    assert 0 < copy["memcpy_ns"] <= copy["calls"][0]["duration_ns"]
    assert copy["memcpy_ns"] + copy["between_copies_ns"] <= copy["duration_ns"]


def rows_of_copies(rig):
    table = harness.ckscope("export", rig.trace, "--format", "csv", "-o", "-").stdout
    return [row for row in csv.DictReader(io.StringIO(table)) if row["name"] == "memcpy_out"]


def test_runs_grow_and_hold_every_byte(rigs):
    for detail, rig in rigs.items():
        server = rig.server(256, CKSCOPE_DETAIL=f" {detail.title()} ")
        perform(rig.caller(traced=False), server.pid)
        check_cycles(rig.report()["operations"], server.pid)
        server.finish()
    chunks, runs = map(rows_of_copies, rigs.values())
    assert sum(int(row["bytes"]) for row in runs) == sum(int(row["bytes"]) for row in chunks)
    assert len(chunks) > 128 and max(int(row["bytes"]) for row in runs) >= 32 * MIB
    assert spool_bytes(rigs["summary"].trace) < spool_bytes(rigs["full"].trace)


@pytest.mark.parametrize("place, actions", [("copy-out", 1), ("copy-in", 2)])
def test_a_hang_and_a_kill_in_mid_copy(rigs, place, actions):
    *before, hanging = ("lock", "checkpoint", "restore")[: actions + 1]
    hung, killed = [], []
    for detail, rig in rigs.items():
        server = rig.server(160, CKSCOPE_DETAIL=detail, CKSCOPE_REPLAY_HANG=place)
        caller = rig.caller()
        perform(caller, server.pid, *before)
        caller.send(hanging, server.pid)
        try:
            harness.eventually(lambda: is_paused(server.pid), PATIENCE)
            hung.append(rig.report())
        finally:
            server.process.kill()
        assert caller.receive()["result"] != 0
        killed.append(rig.report())

    for reports in hung, killed:
        full, summary = (report["operations"][-1] for report in reports)
        assert summary["status"] == full["status"] == "unfinished"
        assert [p["name"] for p in summary["phases"]] == [p["name"] for p in full["phases"]]
        assert summary["last_call"]["kind"] == full["last_call"]["kind"]
        assert 0 <= full["bytes"] - summary["bytes"] < 32 * MIB < summary["bytes"]
        assert problems(reports[0]) == problems(reports[1]) != []
        assert "copy phase, with at least" in str(reports[1]["findings"])


def test_a_redacted_summary_has_the_same_figures(rigs, tmp_path):
    rig = rigs["summary"]
    server = rig.server(32, CKSCOPE_DETAIL="summary", CKSCOPE_STORE=".", CKSCOPE_LABELS="a=SECRET")
    perform(rig.caller(), server.pid)
    harness.ckscope("export", rig.trace, "--redact", "--format=ctf", "-o", tmp_path / "public")
    before, after = rig.report(), harness.report(tmp_path / "public")
    for index in 1, 2:
        assert copy_phase(after["operations"][index]) == copy_phase(before["operations"][index])
    assert finding_ids(after) == finding_ids(before)
    assert "SECRET" not in str(after) and str(tmp_path) not in str(after)


def is_paused(pid):
    """Whether the stand-in has reached its hang, which is in pause(2)."""
    threads = Path(f"/proc/{pid}/task").glob("*/syscall")
    return any(thread.read_text().startswith("34 ") for thread in threads)


def test_a_summary_through_either_sink(rig):
    server = rig.server(CKSCOPE_DETAIL="summary")
    perform(rig.caller(), server.pid)
    check_cycles(rig.report()["operations"], server.pid)


@pytest.mark.parametrize("sink", ["spool"])
def test_a_mistyped_detail_is_named_and_gives_a_full_trace(rig):
    server = rig.server(CKSCOPE_DETAIL="brief")
    perform(rig.caller(), server.pid)
    assert "CKSCOPE_DETAIL=brief is ignored: set it to summary or full" in server.log.read_text()
    assert max(int(row["bytes"]) for row in rows_of_copies(rig)) < 8 * MIB
