"""Failures that the real driver can show without harm, and the causes that ckscope names."""

import re

import harness
from workloads.program import perform, python
from workloads.rig import finding_ids, outline
from workloads.troubles import doctor, is_unfinished, report_when, said, stopped, tool

OUT_OF_MEMORY, NOT_INITIALIZED, OPERATING_SYSTEM, ILLEGAL_STATE = 2, 3, 304, 401
LOCK = ("--action", "lock")


def test_a_stopped_target(rig):
    server = rig.server()
    with stopped(server), tool(rig, server.pid, *LOCK):
        report = report_when(rig, is_unfinished)
        assert doctor(rig, server.pid)["state"].startswith("problem: the process is stopped")
    assert outline(report["operations"]) == [("query", server.pid, "unfinished")]
    assert finding_ids(report)[0] == "unfinished"
    assert f"kill -CONT {server.pid}" in said(report, "unfinished")[0]
    assert server.ask("damage") == []


def test_a_forked_child(rig):
    server = rig.server()
    child = server.ask("fork")
    assert rig.caller().ask("lock", child)["result"] == NOT_INITIALIZED
    assert re.search("fork.*name its parent", said(rig.report(), "failed")[0])
    assert f"fork of pid {server.pid}" in doctor(rig, child)["state"]
    assert doctor(rig, server.pid)["state"] == "ok: running"


def test_questions_print_only_their_answers(rig):
    pid = rig.server().pid
    for spool in "/proc/absent", rig.trace:
        for question, answer in ("--get-restore-tid", r"\d+"), ("--get-state", "running"):
            command = (rig.site.cuda_checkpoint(), question, "--pid", pid)
            done = rig.run(*command, env={"CKSCOPE_SPOOL": spool})
            assert re.fullmatch(answer + "\n", done.stdout + done.stderr)
    rig.run(rig.site.cuda_checkpoint(), *LOCK, "--pid", pid)
    rig.run(rig.site.cuda_checkpoint(), "--action", "unlock", "--pid", pid)
    lock, _ = rig.report()["operations"]
    # 2 if the driver's search for its thread shows, which is all that --get-restore-tid does.
    print("queries:", lock["caller"]["queries"], "ns:", lock["caller"]["queries_ns"])
    assert lock["caller"]["queries"] in (1, 2)


def test_a_caller_that_leaves(rig):
    kernel_ms = 2500
    server = rig.server(CKSCOPE_REPLAY_LOCK_WAIT_MS=kernel_ms).ready()
    if not rig.site.replayed:
        server.ask("spin", kernel_ms)
    with tool(rig, server.pid, *LOCK, traced=False):
        report_when(rig, is_unfinished)
    report = report_when(rig, lambda last: not is_unfinished(last))
    status = harness.ckscope("status", server.pid, "--json", env=rig.site.env).stdout
    print(status, report["operations"][-1]["result"])
    is_locked = '"locked"' in status
    assert (f"ckscope resume {server.pid}" in said(report, "caller_left")[0]) == is_locked
    harness.ckscope("resume", server.pid, env=rig.site.env)
    assert server.ask("damage") == []


def test_a_restore_onto_a_full_card_and_its_retry(rig):
    server = rig.server(1024 if not rig.site.replayed else 8, CKSCOPE_REPLAY_FAIL="restore")
    caller, hog = rig.caller(), rig.start("hog", python("gpu.hog"), traced=False).ready()
    perform(caller, server.pid, "lock", "checkpoint")
    hog.ask("leave", 768 << 20)
    assert caller.ask("restore", server.pid)["result"] == OUT_OF_MEMORY
    hog.finish()
    results = [caller.ask(action, server.pid)["result"] for action in ("restore", "unlock")]
    server.process.kill()
    assert results == [OPERATING_SYSTEM, ILLEGAL_STATE]

    report = rig.report()
    texts = said(report, "failed")
    assert len(texts) == 3 and all("restart" in text for text in texts)
    assert "wrong_order" not in finding_ids(report)
