"""What long traces need: scratch files and limits. bench/reading has their speed and memory."""

import csv
import os

import pytest
from harness import CKSCOPE, ckscope, report, run
from synthetic import MIB, SPOOL_HEADER, US, Trace

KINDS_OF_CALLS = 300


@pytest.fixture(scope="module")
def spool(tmp_path_factory):
    """Two ranks at once, with more calls, totals and events than stay in memory."""

    def calls(side):
        for subject in range(KINDS_OF_CALLS):
            side.ioctl("RM_CONTROL", (subject + side.op % 7) * US, subject=subject)
        for index in range(2):
            offset = index * (side.op % 3)
            side.emit("stack_frame", call="RM_CONTROL", index=index, module="a.so", offset=offset)

    def work(side):
        side.phase("setup", lambda: calls(side))

    trace = Trace()
    start = trace.now
    for pid in 100, 200:
        trace.now, rank = start, trace.process(pid)
        for action in ["checkpoint", "restore"] * 75:
            trace.operation(action, rank, size=MIB, work=work)
    return trace.write(tmp_path_factory.mktemp("spool"))


@pytest.mark.parametrize(
    "command",
    [
        "report --json",
        "report --json --last 290",
        "report -v",
        "report --html -",
        "export --format csv -o -",
        "export --format perfetto -o -",
    ],
)
def test_a_scratch_file_changes_no_output(spool, tmp_path, command):
    os.utime(tmp_path, (0, 0))
    spilled = ckscope(*command.split(), spool, env={"TMPDIR": str(tmp_path)}).stdout
    assert tmp_path.stat().st_mtime and not list(tmp_path.iterdir())
    in_memory = ckscope(*command.split(), spool, env={"TMPDIR": str(tmp_path / "missing")}).stdout
    assert spilled.splitlines() == in_memory.splitlines()


def test_a_scratch_file_that_fills_up_loses_no_call(spool):
    """The first 4 MiB fit under the limit, and the second do not."""
    export = "export", spool, "--format", "csv", "-o", "-"
    limited = run("prlimit", f"--fsize={6 * MIB}", CKSCOPE, *export).stdout
    assert limited.splitlines() == ckscope(*export).stdout.splitlines()


def test_an_operation_that_is_spilled_in_parts_keeps_its_calls_in_order(tmp_path):
    """Two threads overlap, so that some call is under way whenever a part is spilled."""
    count = 5000

    def copies(side):
        for index in range(count + 1):
            if index < count:
                side.emit("copy_begin", US, call="memcpy_out", tid=10 + index % 2)
            if index:
                side.emit("copy_end", US, call="memcpy_out", tid=10 + (index - 1) % 2, bytes=index)

    trace = Trace()
    trace.operation(
        "checkpoint", trace.process(9), work=lambda side: side.phase("copy", lambda: copies(side))
    )
    text = ckscope("export", trace.write(tmp_path), "--format", "csv", "-o", "-").stdout
    calls = [row for row in csv.DictReader(text.splitlines()) if row["level"] == "call"]
    assert [int(row["bytes"]) for row in calls] == list(range(1, count + 1))
    assert {int(row["duration_ns"]) for row in calls[1:-1]} == {3 * US}


def test_an_export_that_is_sorted_in_parts_is_whole(spool, tmp_path):
    assert sum(path.stat().st_size for path in spool.iterdir()) > 8 * MIB
    ckscope("export", spool, "--format", "ctf", "-o", tmp_path / "ctf")
    original = report(spool)
    assert report(tmp_path / "ctf") == original
    stacks = {
        tuple(frame["offset"] for frame in call["stack"])
        for operation in original["operations"]
        for call in operation["phases"][0]["calls"]
    }
    assert stacks == {(), (0, 0), (0, 1), (0, 2)}


def test_too_many_operations_are_refused(tmp_path):
    trace = Trace()
    server = trace.process(100)
    trace.operation("lock", server)
    (begin,) = server.named("operation_begin")
    (tmp_path / "1.spool").write_bytes(SPOOL_HEADER + begin.encode() * 500_001)
    done = ckscope("report", tmp_path, status=1)
    assert "more than 500000 operations" in done.stderr and "--last" in done.stderr


def test_too_many_servers_are_not_compared(tmp_path):
    trace = Trace()
    for number in range(500):
        trace.operation("lock", trace.process(100 + number, labels=f"pod={number}"))
    ckscope("compare", trace.write(tmp_path), tmp_path)
    trace.operation("lock", trace.process(99, labels="pod=last"))
    done = ckscope("compare", trace.write(tmp_path), tmp_path, status=1)
    assert "501 servers with labels, and the limit is 500" in done.stderr
