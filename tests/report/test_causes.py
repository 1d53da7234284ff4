"""Failures that people report, made on the stand-in: the report names the right cause."""

import os
import re
import signal

import harness
import pytest
from synthetic import MS, SECOND, Trace
from workloads.program import perform, python
from workloads.rig import finding_ids, outline
from workloads.troubles import is_unfinished, report_when, said, stopped, tool

LOCK = ("--action", "lock")


@pytest.fixture
def sink():
    return "spool"


def test_a_stopped_target(rig):
    server = rig.server()
    with stopped(server), tool(rig, server.pid, *LOCK):
        report = report_when(rig, is_unfinished)
    assert outline(report["operations"]) == [("query", server.pid, "unfinished")]
    assert finding_ids(report) == ["unfinished"]
    assert f"kill -CONT {server.pid}" in said(report, "unfinished")[0]


def test_a_locked_peer(rig):
    first, second = (rig.server(CKSCOPE_REPLAY_PEERS=rig.folder / "locked") for _ in range(2))
    caller = rig.caller()
    perform(caller, first.pid, "lock")
    caller.send("lock", second.pid)
    report = report_when(rig, is_unfinished)
    assert outline(report["operations"])[1] == ("lock", second.pid, "unfinished")
    assert "target_not_traced" not in finding_ids(report)
    assert re.search(f"pid {first.pid} .* was locked.*NCCL", said(report, "unfinished")[0])

    perform(rig.caller(), first.pid, "unlock")
    assert caller.receive()["result"] == 0
    assert {status for _, _, status in outline(rig.report()["operations"])} == {"ok"}


def test_a_question_to_a_busy_target(rig):
    server = rig.server(CKSCOPE_REPLAY_HANG="lock")
    with tool(rig, server.pid, *LOCK):
        report_when(rig, lambda last: last["target_traced"])
        with tool(rig, server.pid, "--get-state"):
            report = report_when(rig, lambda last: last["action"] == "query")
    assert sum("one caller at a time" in text for text in said(report, "unfinished")) == 1


@pytest.mark.skipif(os.getuid() != 0, reason="needs two users")
def test_an_open_that_is_refused(rig):
    server = rig.server()
    without_ptrace = ("setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-all")
    rig.run(*without_ptrace, rig.site.cuda_checkpoint(), *LOCK, "--pid", server.pid, status=1)
    report = rig.report()
    assert outline(report["operations"]) == [("query", server.pid, "failed")]
    assert finding_ids(report) == ["failed"]
    assert re.search(f"/proc/{server.pid}/fd: Permission denied.*root", said(report, "failed")[0])


@pytest.mark.parametrize("question", ["--get-state", "--get-restore-tid"])
@pytest.mark.parametrize("spool", ["/proc/absent", ""])
def test_a_question_prints_only_its_answer_and_loads_no_lttng(rig, question, spool):
    command = (rig.site.cuda_checkpoint(), question, "--pid", rig.server().pid)
    loads = {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": "loads"}
    done = rig.run(*command, env={"CKSCOPE_SPOOL": spool, "CKSCOPE_BOOST": "perhaps", **loads})
    assert re.fullmatch(r"(running|\d+)\n", done.stdout + done.stderr)
    loaded = next(rig.folder.glob("loads.*")).read_text()
    assert "libckscope" in loaded and "lttng-ust" not in loaded


def test_before_lttng_is_loaded_a_caller_uses_the_fallback(rig):
    server = rig.server(traced=False)
    sinks = {"CKSCOPE_SPOOL": "", "CKSCOPE_SPOOL_FALLBACK": rig.trace}
    with stopped(server), tool(rig, server.pid, *LOCK, **sinks):
        assert "kill -CONT" in said(report_when(rig, is_unfinished), "unfinished")[0]


def test_answered_questions_are_no_operations(rig):
    server = rig.server()
    for flags in ["--get-restore-tid"], ["--get-state"], LOCK:
        rig.run(rig.site.cuda_checkpoint(), *flags, "--pid", server.pid)
    assert outline(rig.report()["operations"]) == [("lock", server.pid, "ok")]
    assert len(list(rig.trace.iterdir())) == 4


def test_the_time_of_questions_counts_for_the_next_operation(tmp_path):
    trace = Trace()

    def ask(pid, pause):
        trace.now += pause + 100 * MS
        side = trace.process(pid, "cuda-checkpoint", age_ns=100 * MS).side()
        side.emit("contact", step="open", target_pid=634)
        side.emit("contact", 2 * MS, step="done", target_pid=634)

    ask(700, 0)  # someone else's, long before
    ask(701, 5 * SECOND)
    ask(702, MS)
    trace.now += 100 * MS
    trace.operation("lock", trace.process(634), trace.process(703, age_ns=100 * MS), api=False)
    report = harness.report(trace.write(tmp_path))
    caller = report["operations"][0]["caller"]
    assert (caller["queries"], caller["queries_ns"]) == (2, 204 * MS)
    assert re.match("3 callers spent 304 ms", said(report, "caller_startup")[0])
    details = " ".join(harness.ckscope("report", tmp_path, "-v").stdout.split())
    assert "2 other callers around it spent 204 ms" in details


def test_a_restore_that_runs_out_of_memory_ruins_the_process(rig):
    server = rig.server(CKSCOPE_REPLAY_FAIL="restore", CKSCOPE_REPLAY_FAIL_TIMES=1)
    caller = rig.caller()
    perform(caller, server.pid, "lock", "checkpoint")
    tries = ("restore", "restore", "unlock")
    assert [caller.ask(action, server.pid)["result"] for action in tries] == [2, 304, 401]
    report = rig.report()
    assert "wrong_order" not in finding_ids(report)
    texts = said(report, "failed")
    assert len(texts) == 3 and all("restart" in text for text in texts)
    assert not any("pid namespace" in text for text in texts)


def test_no_restart_is_advised_where_a_retry_worked(rig):
    failing = {"CKSCOPE_REPLAY_FAIL": "restore", "CKSCOPE_REPLAY_FAIL_TIMES": 1}
    server, caller = rig.server(CKSCOPE_REPLAY_RUIN=0, **failing), rig.caller()
    perform(caller, server.pid, "lock", "checkpoint")
    assert [caller.ask("restore", server.pid)["result"] for _ in range(2)] == [2, 0]
    (text,) = said(rig.report(), "failed")
    assert "GPU's memory" in text and "restart" not in text


def test_a_short_device_map(rig):
    server, caller = rig.server(), rig.caller("ctypes", CKSCOPE_REPLAY_DEVICES=4)
    perform(caller, server.pid, "lock", "checkpoint")
    assert caller.ask("restore_with_map", server.pid, 1) == 1
    (text,) = said(rig.report(), "failed")
    assert "device map of 1 pair" in text and "shared" not in text


def test_a_forked_child(rig):
    child = rig.server().ask("fork")
    assert rig.caller().ask("lock", child)["result"] == 3
    assert re.search("name the worker.*fork.*name its parent", said(rig.report(), "failed")[0])


def test_a_forked_child_and_a_caller_that_shows_no_result(rig):
    def refusal():
        return harness.ckscope("report", rig.trace, status=1).stderr

    server = rig.server()
    child = server.ask("fork")
    rig.run(rig.site.cuda_checkpoint(), *LOCK, "--pid", child, status=1)
    assert re.search(f"thread in pid {child} .*fork.*doctor --pid {child}", refusal())
    rig.run(rig.site.cuda_checkpoint(), "--get-state", "--pid", server.pid)
    assert "nothing was checkpointed" in refusal()


@pytest.mark.parametrize(
    "action, result, target_traced, causes",
    [
        ("checkpoint", 801, True, "managed memory.*shared between processes"),
        ("checkpoint", 304, False, "target itself answered.*shared between processes"),
        ("restore", 304, True, "earlier restore.*shared between processes"),
        ("restore", 1, True, "shared between processes.*device map"),
    ],
)
def test_a_refusal_by_the_target_names_each_cause(rig, action, result, target_traced, causes):
    failing = {"CKSCOPE_REPLAY_FAIL": action, "CKSCOPE_REPLAY_RESULT": result}
    server, caller = rig.server(traced=target_traced, **failing), rig.caller()
    perform(caller, server.pid, *["lock", "checkpoint"][: 1 + (action == "restore")])
    assert caller.ask(action, server.pid)["result"] == result
    report = rig.report()
    (text,) = said(report, "failed")
    assert re.search(causes, text) and "pid namespace" not in text
    assert ("target_not_traced" in finding_ids(report)) != target_traced


def test_a_pid_that_does_not_exist(rig):
    assert rig.caller().ask("lock", 2**31 - 1)["result"] == 304
    assert re.search("never reached the target.*pid namespace", said(rig.report(), "failed")[0])


def test_the_caller_sees_how_its_target_crashed(rig):
    server = rig.server(CKSCOPE_REPLAY_CRASH="lock")
    assert rig.caller().ask("lock", server.pid)["result"] == 304
    (text,) = said(rig.report(), "unfinished")
    assert "crash with SIGSEGV" in text and "timeout" not in text and "copied" not in text


@pytest.mark.parametrize("number, cause", [(signal.SIGKILL, "OOM"), (signal.SIGTERM, "who sent")])
def test_record_says_what_ended_its_command(rig, number, cause):
    record = (harness.CKSCOPE, "record", "--sink", "spool", "-o", rig.trace, "--")
    command = [*record, *python("workloads.memory_server", 8)]
    server = rig.start("server", command, traced=False, CKSCOPE_REPLAY_HANG="lock")
    with tool(rig, server.pid, *LOCK, traced=False):
        report_when(rig, is_unfinished)
        os.kill(server.pid, number)
        assert server.process.wait() == -number
    assert re.search(f"killed by {number.name}.*{cause}", said(rig.report(), "unfinished")[0])


def test_an_exit_belongs_to_the_operation_that_it_cut_short(tmp_path):
    """CRIU kills what it has dumped, and the restored process has the same pid."""
    trace = Trace()
    server = trace.process(634)
    trace.operation("checkpoint", server)
    trace.process(600, "ckscope").side().emit("exit", MS, target_pid=634, signal=9)
    trace.now += MS
    server.side().emit("operation_begin", MS, action="restore", state=2)
    assert "SIGKILL" not in said(harness.report(trace.write(tmp_path)), "unfinished")[0]

    trace.process(601, "ckscope").side().emit("exit", MS, target_pid=634, status=3)
    assert "exit status 3" in said(harness.report(trace.write(tmp_path)), "unfinished")[0]


def test_a_caller_that_leaves(rig):
    def severities(report):
        return [each["severity"] for each in report["findings"] if each["id"] == "caller_left"]

    server = rig.server(CKSCOPE_REPLAY_LOCK_WAIT_MS=1000)
    with tool(rig, server.pid, *LOCK, traced=False) as caller:
        report_when(rig, is_unfinished)
        with stopped(server):
            caller.kill()
            caller.wait()
    report = report_when(rig, lambda last: last["status"] == "ok")
    assert re.search(f"left locked.*ckscope resume {server.pid}", said(report, "caller_left")[0])
    assert severities(report) == ["problem"]

    perform(rig.caller(), server.pid, "unlock")
    assert severities(rig.report()) == ["note"]


def test_a_caller_that_leaves_an_untraced_target(rig):
    server = rig.server(traced=False, CKSCOPE_REPLAY_HANG="lock")
    with tool(rig, server.pid, *LOCK):
        report_when(rig, lambda last: last["action"] == "lock")
    (text,) = said(rig.report(), "unfinished")
    assert re.search(f"only the caller was killed.*ckscope resume {server.pid}", text)
