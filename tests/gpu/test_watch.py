"""`ckscope watch` beside the real driver."""

from workloads.program import perform
from workloads.watch import check_against_report, watching


def test_the_metrics_agree_with_the_report(rig, folder):
    with watching(rig.trace, folder / "watch.log") as watch:
        stock = rig.server(256, CKSCOPE_LABELS="model=stock")
        boosted = rig.server(256, CKSCOPE_LABELS="model=boosted", CKSCOPE_BOOST=1)
        caller = rig.caller()
        for server in (stock, boosted):
            perform(caller, server.pid)
            perform(server, server.pid)
        assert caller.ask("unlock", stock.pid)["result"] != 0
        metrics = watch.until(lambda metrics: metrics.operations() >= 17)
    (folder / "metrics.txt").write_text(metrics.text)

    check_against_report(metrics, rig.report())
    assert metrics.total("operation_bytes_total", model="boosted") >= 4 * 256 << 20
    assert metrics.total("operation_failures_total", cause="wrong_order") == 1
    assert metrics.total("operations_running") == metrics.total("lost_events_total") == 0
    assert metrics.total("replayed") == rig.site.replayed
