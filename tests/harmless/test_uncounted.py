"""What a kernel does not count is unknown, and not 0."""

import pytest

import harness
from synthetic import MIB, MS, Trace
from workloads.program import perform


def usages(report, field):
    return {phase["usage"][field] for each in report["operations"] for phase in each["phases"]}


@pytest.mark.parametrize("counts_cpu", [True, False])
def test_a_kernel_that_counts_no_faults(rig, counts_cpu):
    preloads = f"{harness.PRELOAD}:{harness.TEST_PROGRAMS}/libno_usage.so"
    server = rig.server(LD_PRELOAD=preloads, **({} if counts_cpu else {"NO_CPU_TIME": 1}))
    perform(rig.caller(traced=False), server.pid)
    report = rig.report()
    for field in ("minor_faults", "major_faults", "involuntary_switches"):
        assert usages(report, field) == {None}
    for field in ("user_ns", "system_ns"):
        assert (
            (None not in usages(report, field)) if counts_cpu else usages(report, field) == {None}
        )
    text = " ".join(harness.ckscope("report", "-v", rig.trace).stdout.split())
    assert "faults unknown" in text and " 0 faults" not in text
    assert ("CPU time unknown" in text) != counts_cpu


def test_a_trace_from_before_the_flags(tmp_path):
    """No buffer is populated without a fault."""

    def work(side):
        side.phase("allocate", lambda: side.staging("mmap", 90 * MS, 64 * MIB), 64 * MIB)
        side.phase("copy", lambda: side.copies("memcpy_out", 64 * MIB, 7e9), 64 * MIB)

    trace = Trace()
    trace.operation("checkpoint", trace.process(634), work=work)
    report = harness.report(trace.write(tmp_path))
    assert usages(report, "minor_faults") == {None} and None not in usages(report, "user_ns")
    (finding,) = [each for each in report["findings"] if each["id"] == "page_faults"]
    assert "faults" not in finding["evidence"] and " 0 page faults" not in str(finding)
