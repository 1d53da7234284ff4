"""The metrics say what the report says."""

import os
import signal

import pytest

from harness import FIXTURES, SOURCE, TEST_PROGRAMS, report, run
from report import scenes, store_scenes
from report.transition_scenes import Server
from synthetic import GIB, SECOND, Trace
from watch.writers import Writer, caught_up
from workloads.program import perform, python
from workloads.watch import check_against_report


def old(folder):
    """A file that has just changed may still be on its way."""
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    return folder


@pytest.mark.parametrize("name", sorted({path.parent.name for path in FIXTURES.glob("*/*.spool")}))
def test_a_recorded_trace(watch, name):
    expected = report(FIXTURES / name)
    count = len(expected["operations"])
    metrics = watch(FIXTURES / name).until(lambda metrics: metrics.operations() >= count)
    check_against_report(metrics, expected)
    assert metrics.total("replayed") == expected["replayed"]
    assert metrics.total("lost_events_total") == 0


@pytest.mark.parametrize("detail", ["full", "summary"])
def test_servers_that_start_after_it(watch, rig, detail):
    watcher = watch(rig.trace / "later")
    assert watcher.metrics().total("spool_readable") == 0
    spool = dict(CKSCOPE_SPOOL=rig.trace / "later", CKSCOPE_DETAIL=detail)
    caller = rig.caller(**spool)
    for model in ("llama", "qwen"):
        server = rig.server(CKSCOPE_LABELS=f"model={model}", RANK=3, **spool)
        perform(caller, server.pid)
        perform(server, server.pid)
    metrics = watcher.until(lambda metrics: metrics.operations() >= 16)
    check_against_report(metrics, rig.report())
    assert metrics.total("rank_info", rank="3") == 2
    assert metrics.total("spool_readable") == 1


@pytest.mark.parametrize(
    "trace, cause, result",
    [
        (scenes.failing(), "out_of_memory", "CUDA_ERROR_OUT_OF_MEMORY"),
        (scenes.failing(304), "system_call", "CUDA_ERROR_OPERATING_SYSTEM"),
        (scenes.single(result=801), "cannot_be_saved", "CUDA_ERROR_NOT_SUPPORTED"),
        (scenes.single("lock", result=600), "lock_timeout", "CUDA_ERROR_NOT_READY"),
        (scenes.single("restore", **store_scenes.refusal()), "store", "CUDA_ERROR_FILE_NOT_FOUND"),
        (scenes.single(result=12345), "unknown", "unknown"),
        (scenes.hanging(), "no_end", "none"),
    ],
)
def test_failures_by_cause(watch, spool, trace, cause, result):
    metrics = watch(old(trace.write(spool))).metrics()
    ((labels, count),) = metrics.series("operation_failures_total")
    assert (labels["cause"], labels["result"], count) == (cause, result, 1)
    check_against_report(metrics, report(spool))


def test_an_operation_runs_hangs_and_is_killed(watch, rig):
    patient, hasty = watch(rig.trace), watch(rig.trace, "--hung-after", "1s")
    server = rig.server(CKSCOPE_REPLAY_HANG="copy-out", CKSCOPE_LABELS="model=llama")
    caller = rig.caller()
    perform(caller, server.pid, "lock")
    caller.send("checkpoint", server.pid)

    where = dict(action="checkpoint", phase="copy", model="llama")
    metrics = hasty.until(lambda metrics: metrics.total("operations_hung", **where))
    assert metrics.total("operations_running") == metrics.total("operations_hung") == 1
    assert metrics.total("operation_running_seconds", **where) >= 1
    metrics = patient.until(lambda metrics: metrics.total("operations_running", **where))
    assert (metrics.total("operations_hung"), metrics.operations()) == (0, 1)

    os.kill(server.pid, signal.SIGKILL)
    hasty.until(lambda metrics: metrics.total("operation_failures_total", model="llama"))
    metrics = caught_up(hasty, rig.trace)
    assert metrics.total("operations_running") == metrics.total("operations_hung") == 0
    assert metrics.operations(action="checkpoint", model="llama") == 1
    assert metrics.total("operation_failures_total") == 1


def test_a_kill_in_another_pid_namespace_ends_the_operation(watch, rig):
    container = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
    if run(*container, "true", status=None).returncode:
        pytest.skip("no pid namespace can be made here")
    command = [*container, *python("workloads.memory_server", 4)]
    server, watcher = rig.start("server", command, CKSCOPE_REPLAY_HANG="lock"), watch(rig.trace)
    server.send("lock", server.pid)
    watcher.until(lambda metrics: metrics.total("operations_running") == 1)
    server.process.kill()
    metrics = watcher.until(lambda metrics: metrics.operations(status="unfinished") == 1)
    assert metrics.total("operations_running") == 0


def test_custom_storage_runs_until_its_caller_completes_it(watch, spool):
    (caller,) = scenes.custom_storage().processes
    # Of another host, and far in the future: it may well be alive.
    scenes.edited(caller.trace, "process", clock_offset_ns=4 * 10**18)
    whole = caller.encode()
    del caller.events[3:]
    path = spool / "630-0.spool"
    path.write_bytes(caller.encode())
    watcher = watch(old(spool))
    metrics = watcher.metrics()
    assert (metrics.total("operations_running", phase="copy"), metrics.operations()) == (1, 0)
    with path.open("ab") as file:
        file.write(whole[file.tell() :])
    check_against_report(watcher.until(lambda metrics: metrics.operations()), report(spool))


def test_the_last_rate_and_the_buckets(watch, spool):
    trace, target, _ = scenes.pair()
    for rate in (0.2e9, 4e9):
        trace.operation("restore", target, size=GIB, copy_rate=rate)
    metrics = watch(trace.write(spool)).metrics()
    rate = metrics.total("last_phase_bytes_per_second", phase="copy")
    assert rate == pytest.approx(4e9, rel=0.01)
    last = report(spool)["operations"][-1]["duration_ns"] / SECOND
    assert metrics.total("last_operation_duration_seconds") == pytest.approx(last)
    bounds = ("0.25", "0.5", "5", "7.5", "+Inf")
    buckets = [metrics.total("operation_duration_seconds_bucket", le=bound) for bound in bounds]
    assert buckets == [0, 1, 1, 2, 2]


def test_the_store(watch, spool):
    trace, target, _ = scenes.pair()
    trace.operation("checkpoint", target, size=GIB, **store_scenes.options("checkpoint"))
    trace.operation("restore", target, **store_scenes.refusal())
    metrics = watch(trace.write(spool)).metrics()
    states = {labels["state"]: value for labels, value in metrics.series("store_state")}
    assert states == {"stored": 0, "refused": 1}
    assert metrics.total("store_bytes_total", direction="written") == GIB
    assert metrics.total("store_operations_total", problem="missing") == 1
    assert metrics.total("last_store_problem_timestamp_seconds", problem="missing") > 0


def test_transitions(watch, spool):
    server = Server()
    server.snapshot()
    server.restore()
    metrics = watch(server.trace.write(spool)).metrics()
    check_against_report(metrics, report(spool))
    assert metrics.total("stage_seconds_total", stage="ready") == pytest.approx(0.08, rel=0.01)


def test_lost_events(watch, spool):
    trace = Trace()
    trace.process(1).side().emit("notice", text="lost", gaps=3)
    watcher = watch(trace.write(spool))
    assert watcher.metrics().total("lost_events_total") == 3
    writer = Writer(spool).write()
    writer.path.rename(writer.path.with_suffix(".cut.spool"))
    assert caught_up(watcher, spool).total("lost_events_total") == 4


def test_a_label_that_is_named_as_one_of_ours_keeps_its_value(watch, spool):
    Writer(spool, "action=a,le=b,__name__=c,label_le=d,model=e").write()
    ((labels, _),) = watch(spool).metrics().series("operation_bytes_total", action="restore")
    renamed = dict(label_action="a", label_le="b", label___name__="c", label_label_le="d")
    assert labels == dict(renamed, action="restore", model="e")


def test_the_idlest_servers_make_room(watch, spool):
    for number in range(260):
        Writer(spool, f"pod={number}").write()
    metrics = watch(spool).metrics()
    pods = {int(labels["pod"]) for labels, _ in metrics.series("operation_bytes_total")}
    assert pods == set(range(4, 260))
    assert metrics.total("watch_forgotten_servers_total") == 4


def test_the_manual_lists_every_metric_and_cause():
    manual = (SOURCE / "docs/operating.md").read_text()
    names = run(TEST_PROGRAMS / "list_names", "metrics").stdout.split()
    names += run(TEST_PROGRAMS / "list_names", "causes").stdout.split()
    assert len(names) > 40
    assert [name for name in names if f"`{name}`" not in manual] == []
