"""What the preload tells of operations that go well, fail or hang, from end to end."""

import contextlib

import pytest

import harness
from workloads.program import PATIENCE, perform
from workloads.rig import Rig, check_cycles, finding_ids, outline

spool_only = pytest.mark.parametrize("sink", ["spool"])


def phase_names(operation):
    return [phase["name"] for phase in operation["phases"]]


def test_phases_follow_the_drivers_calls(rig):
    server = rig.server()
    perform(rig.caller(), server.pid)
    lock, checkpoint, restore, unlock = rig.report()["operations"]

    assert phase_names(lock) == ["drain"]
    assert phase_names(checkpoint) == ["setup", "allocate", "setup", "copy", "teardown"]
    assert phase_names(restore) == ["setup", "copy", "rebuild", "free", "rebuild"]
    assert phase_names(unlock) == ["setup"]
    assert checkpoint["phases"][1]["usage"]["minor_faults"] > 0
    assert checkpoint["host"]["cpus"] > 0 and lock["host"] is None


def test_stacks_start_where_the_call_was_made(rig):
    server = rig.server(64)
    perform(rig.caller("linked"), server.pid)
    checkpoint = rig.report()["operations"][1]

    asked = checkpoint["caller"]["stack"]
    assert asked[0]["module"].endswith("/linked_caller") and asked[0]["build_id"]
    assert "main" in [frame["function"] for frame in asked]
    (mmap,) = checkpoint["phases"][1]["calls"]
    assert "/libcuda.so" in mmap["stack"][0]["module"]


def test_both_sinks_give_the_same_report(site, daemon, tmp_path):
    def without_times(rig):
        with contextlib.closing(rig):
            perform(rig.caller(), rig.server().pid)
            return [
                (phase["name"], phase["bytes"], operation["caller"]["function"], calls)
                for operation in rig.report()["operations"]
                for phase in operation["phases"]
                for calls in [sorted((c["name"], c["count"], c["bytes"]) for c in phase["calls"])]
            ]

    spooled = without_times(Rig(site, tmp_path / "spool"))
    assert spooled and spooled == without_times(Rig(site, tmp_path / "lttng", daemon))


@pytest.mark.parametrize("buffers, threads", [(3, 1), (4, 4)])
def test_several_buffers_and_threads(rig, buffers, threads):
    server = rig.server(32, CKSCOPE_REPLAY_BUFFERS=buffers, CKSCOPE_REPLAY_THREADS=threads)
    perform(rig.caller(), server.pid)
    operations = rig.report()["operations"]
    check_cycles(operations, server.pid)
    assert operations[1]["staging_buffers"] == buffers


def test_a_failure_is_traced_to_the_call_beneath(rig):
    server = rig.server(CKSCOPE_REPLAY_FAIL="copy-out", CKSCOPE_REPLAY_FAIL_TIMES=1)
    caller = rig.caller()
    perform(caller, server.pid, "lock")
    assert caller.ask("checkpoint", server.pid)["result"] == 2
    perform(caller, server.pid, "checkpoint", "restore", "unlock")

    report = rig.report()
    failed = report["operations"].pop(1)
    assert failed["result_name"] == "CUDA_ERROR_OUT_OF_MEMORY"
    assert failed["first_failure"]["rm_status_name"] == "NV_ERR_NO_MEMORY"
    assert "failed" in finding_ids(report)
    check_cycles(report["operations"], server.pid)


def test_a_timeout_and_a_wrong_order_have_findings_of_their_own(rig):
    server = rig.server(CKSCOPE_REPLAY_LOCK_WAIT_MS=60000)
    for flags in (["lock", "--timeout", 1], ["restore"]):
        rig.run(rig.site.cuda_checkpoint(), "--pid", server.pid, "--action", *flags, status=1)
    report = rig.report()
    assert report["operations"][0]["timeout_ms"] == 1
    assert {"lock_timeout", "wrong_order"} <= set(finding_ids(report))


def report_once_copying(rig):
    def last_if_copying():
        last = rig.report()["operations"][-1]
        return last["bytes"] and last

    return harness.eventually(last_if_copying, PATIENCE)


@spool_only
def test_a_hang_shows_while_it_lasts_and_after_a_kill(rig):
    server, caller = rig.server(CKSCOPE_REPLAY_HANG="copy-out"), rig.caller()
    perform(caller, server.pid, "lock")
    caller.send("checkpoint", server.pid)
    try:
        hung = report_once_copying(rig)
    finally:
        server.process.kill()
    assert (hung["status"], hung["result"]) == ("unfinished", None)
    assert phase_names(hung)[-1] == "copy" and hung["bytes"] < hung["staging_bytes"]
    assert hung["last_call"]["kind"] == "memcpy_out"

    assert caller.receive()["result"] != 0
    killed = rig.report()["operations"][-1]
    assert killed["status"] == "unfinished" and killed["caller"]["target_went_away"]


def test_an_unknown_conversation_keeps_its_api_calls_and_its_staging(rig):
    other = {"CKSCOPE_REPLAY_PROTOCOL": "other"}
    server = rig.server(**other)
    perform(rig.caller(**other), server.pid)
    report = rig.report()
    assert {status for _, _, status in outline(report["operations"])} == {"ok"}
    assert report["operations"][1]["staging_bytes"] > 8 << 20
    assert "of staging mapped in" in (rig.folder / "report.txt").read_text()
    assert "unknown_conversation" in finding_ids(report)


@spool_only
def test_tracing_can_be_switched_off(rig):
    perform(rig.caller(CKSCOPE_TRACE="off"), rig.server(CKSCOPE_TRACE=0).pid)
    assert not list(rig.trace.iterdir())
    harness.ckscope("report", rig.trace, status=1)
