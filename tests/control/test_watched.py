"""The commands on a whole server, as `ckscope watch` counts them."""

import harness
from workloads.criu import kill, reap
from workloads.watch import check_against_report, watching
from workloads.whole import act


def test_each_restore_of_one_snapshot_is_counted(serve, rig, criu, store, folder):
    with watching(rig.trace, folder / "watch.log") as watch:
        server = serve(CKSCOPE_STORE=store, CKSCOPE_LABELS="model=llama")
        act("snapshot", server.pid, "--to", folder / "snapshot")
        reap(server)
        for _ in range(3):
            act("restore", folder / "snapshot", "--ready", "true")
            kill(server)
        count = "transition_duration_seconds_count"
        metrics = watch.until(lambda metrics: metrics.total(count) >= 4)
    assert metrics.total(count, command="restore", model="llama") == 3
    assert metrics.operations(action="restore", model="llama", status="ok") == 6
    check_against_report(metrics, harness.report(rig.trace))


def test_a_command_that_is_refused_has_its_servers_labels(serve, rig, folder):
    with watching(rig.trace, folder / "watch.log") as watch:
        server = serve(odd=dict(FAIL="lock"), CKSCOPE_LABELS="model=llama")
        harness.ckscope("suspend", server.pid, status=1)
        metrics = watch.until(lambda metrics: metrics.total("transition_duration_seconds_count"))
    assert metrics.total("transition_duration_seconds_count", status="failed", model="llama") == 1


def test_a_snapshot_passes_the_gate_after_keep_has_taken_its_files(serve, rig, criu, store, folder):
    server = serve(CKSCOPE_STORE=store)
    act("snapshot", server.pid, "--to", folder / "snapshot")
    reap(server)
    for _ in range(2):
        with watching(rig.trace, folder / "watch.log", "--keep", "1B") as watch:
            watch.until(lambda metrics: metrics.total("spool_deleted_files_total"))
            harness.eventually(lambda: not any(rig.trace.iterdir()))
        act("restore", folder / "snapshot", "--ready", "true")
        kill(server)
        harness.ckscope("report", rig.trace, "--last", 1, "--check")
