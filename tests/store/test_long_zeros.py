"""Long runs of zeros on the stand-in: their trace, their finding, and the disk beside them."""

import os
import re
from pathlib import Path

import pytest

import harness
from workloads import folders
from workloads.program import perform
from workloads.rig import calls_named, check_cycles, finding_ids

MIB = 1 << 20
CACHE_MIB = 1100
USUAL_RING = 128 * MIB

on_tmpfs = pytest.mark.parametrize("store", ["tmpfs"], indirect=True)


@on_tmpfs
def test_a_full_trace_has_runs_that_add_up(rig, store):
    server = rig.server(512, CKSCOPE_STORE=store)
    server.ask("fill_with_runs", 2)
    perform(rig.caller(traced=False), server.pid)
    assert server.ask("damage") == []
    operations = rig.report()["operations"]
    check_cycles(operations, server.pid)
    checkpoint, restore = operations[1:3]
    assert restore["detail"] == "full"
    assert 0 < restore["store"]["unsent_bytes"] < restore["store"]["zero_bytes"]
    assert checkpoint["store"]["zero_ns"] and restore["store"]["zero_ns"]

    (out,), (back,) = calls_named(checkpoint, "memcpy_out"), calls_named(restore, "memcpy_in")
    assert (back["count"], back["bytes"]) == (out["count"], out["bytes"])
    harness.ckscope("export", "--format=csv", "-o", rig.folder / "calls.csv", rig.trace)
    rows = (rig.folder / "calls.csv").read_text()
    assert 0 < rows.count("memcpy_in") < rows.count("memcpy_out") - 20
    (copy,) = (phase for phase in restore["phases"] if phase["name"] == "copy")
    assert 0.9 < (copy["memcpy_ns"] + copy["between_copies_ns"]) / copy["duration_ns"] <= 1


@on_tmpfs
def test_a_cache_is_a_finding_unless_it_is_freed(rig, store):
    server, caller = rig.server(CKSCOPE_STORE=store), rig.caller(traced=False)
    server.ask("allocate_cache", CACHE_MIB)
    server.ask("free_cache")
    perform(caller, server.pid)
    server.ask("allocate_cache", CACHE_MIB)
    assert "many_zeros" not in finding_ids(rig.report())

    perform(caller, server.pid)
    assert finding_ids(rig.report()).count("many_zeros") == 2
    assert server.ask("damage") == []


def bytes_read_by(pid):
    return int(re.search(r"rchar: (\d+)", Path(f"/proc/{pid}/io").read_text())[1])


@pytest.mark.parametrize("store", ["disk"], indirect=True)
def test_a_disk_is_read_while_zeros_pass(rig, store):
    """The driver stops in the middle of the cache, which lies before the server's data."""
    if folders.file_system(store) == "tmpfs" or not os.path.exists("/proc/self/io"):
        pytest.skip("needs a disk, and the kernel's count of bytes read")
    server = rig.server(300, CKSCOPE_STORE=store, CKSCOPE_REPLAY_HANG="copy-in")
    caller = rig.caller(traced=False)
    server.ask("allocate_cache", CACHE_MIB)
    perform(caller, server.pid, "lock", "checkpoint")
    before = bytes_read_by(server.pid)
    caller.send("restore", server.pid)
    harness.eventually(lambda: bytes_read_by(server.pid) - before > USUAL_RING + 32 * MIB, 30)

    (finding,) = (each for each in rig.report()["findings"] if each["severity"] == "problem")
    assert "at least" in finding["message"]
    assert bytes_read_by(server.pid) - before < 250 * MIB
    server.process.kill()
