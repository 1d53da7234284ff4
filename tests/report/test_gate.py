"""`report --check` and `--max`: the exit status for a deployment."""

import gzip
import json
import os

import pytest
from analysis.timelines import export, one_cycle
from harness import CKSCOPE, ckscope, run
from synthetic import EPOCH, MIB, MS, SECOND, SPOOL_HEADER, Trace


def test_only_what_is_selected_is_judged(tmp_path):
    trace = Trace()
    server = trace.process(100)
    trace.operation("lock", server, result=600)
    trace.now += 60 * SECOND
    trace.cycle(server)
    done = ckscope("report", trace.write(tmp_path), "--check", status=3)
    assert "lock_timeout" in done.stderr and done.stderr.count("\n") == 1
    assert "Check FAILED" in done.stdout
    assert "failed" in ckscope("report", tmp_path, "--max", "1h", status=3).stderr
    assert "Check passed" in ckscope("report", tmp_path, "--check", "--max=1s", "--last=2").stdout
    ckscope("report", tmp_path)


@pytest.mark.parametrize(
    "limit, status",
    [("1.4", 3), ("1400ms", 3), ("1s 400 ms", 3), ("1.6 Seconds", 0), ("1m30s", 0), ("1500us", 3)],
)
def test_the_limit_is_on_all_ranks_together(tmp_path, limit, status):
    trace = Trace()
    for rank in range(3):
        trace.operation("lock", trace.process(100 + rank, labels="model=a"), wait_ns=500 * MS)
    done = ckscope("report", trace.write(tmp_path), "--json", "--max", limit, status=status)
    check = json.loads(done.stdout)["check"]
    assert check["passed"] == (status == 0)
    assert "lock of model=a" in check["reason"] and "took 1.50 s" in check["reason"]


def test_the_limit_is_on_a_whole_transition(tmp_path):
    trace = Trace()
    trace.mark("start")
    trace.operation("restore", trace.process(100), size=4 * MIB)
    trace.mark("ready", after=9 * SECOND)
    assert "whole resume" in ckscope("report", trace.write(tmp_path), "--max=5s", status=3).stderr


def test_a_hang_fails_both(tmp_path):
    trace = Trace()
    server = trace.process(100)
    trace.operation("lock", server)
    del server.events[-2:]
    for option in "--check", "--max=1h":
        assert "unfinished" in ckscope("report", trace.write(tmp_path), option, status=3).stderr


def test_what_is_left_of_a_run_is_not_within_the_limit(tmp_path):
    trace = Trace()
    server = trace.process(100)
    trace.operation("checkpoint", server)
    del server.events[1 : server.events.index(server.named("copy_begin")[10])]
    trace.operation("lock", trace.process(200), wait_ns=SECOND)
    done = ckscope("report", trace.write(tmp_path), "--max=1h", status=3)
    assert "its start is missing" in done.stderr


@pytest.mark.parametrize(
    "cause", ["no room for a header", "no room for a record", "power cut", "power cut at once"]
)
@pytest.mark.parametrize("selection", ["--last", "--since"])
def test_a_loss_that_no_record_dates_goes_by_its_file(tmp_path, cause, selection):
    trace = Trace()
    old = trace.process(100)
    trace.cycle(old)
    trace.now += 3600 * SECOND
    deployed = EPOCH + trace.now
    trace.cycle(trace.process(200))
    trace.write(tmp_path)
    path, content = {
        "no room for a header": (tmp_path / "100-1.cut.spool", b""),
        "no room for a record": (tmp_path / "100-1.cut.spool", SPOOL_HEADER),
        "power cut": (tmp_path / "0-100.spool", old.encode() + bytes(65536)),
        "power cut at once": (tmp_path / "100-1.spool", bytes(65536)),
    }[cause]
    path.write_bytes(content)
    value = 2 if selection == "--last" else f"@{deployed // SECOND}"
    for written, status in (deployed - 60 * SECOND, 0), (deployed + SECOND, 3):
        os.utime(path, ns=(written, written))
        ckscope("report", tmp_path, selection, value, "--check", status=status)
    os.utime(path, (0, 0))
    assert "lost_events" in ckscope("report", tmp_path, "--check", status=3).stderr


def as_a_user(*arguments, **options):
    without_privileges = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    return run(*without_privileges, CKSCOPE, *arguments, **options)


@pytest.mark.parametrize("mode", [0o000, 0o400], ids=["not listed", "not entered"])
def test_no_gate_passes_on_a_folder_that_it_cannot_read(tmp_path, mode):
    one_cycle().write(tmp_path)
    closed = one_cycle().write(tmp_path / "other host")
    closed.chmod(mode)
    assert "Permission denied" in as_a_user("report", tmp_path).stdout
    for gate in ["--check"], ["--max=1h"], ["--check", "--last=1"]:
        done = as_a_user("report", tmp_path, *gate, status=3)
        assert f"cannot read {closed}" in done.stderr and "Check FAILED" in done.stdout
    done = as_a_user("compare", tmp_path, tmp_path, "--fail-above=10", status=3)
    assert f"cannot read {closed}" in done.stderr
    as_a_user("compare", tmp_path, tmp_path)
    closed.chmod(0o700)


def test_a_volumes_lost_and_found_is_no_part_of_the_trace(tmp_path):
    (tmp_path / "lost+found").mkdir(mode=0)
    assert "WARNING" not in as_a_user("report", one_cycle().write(tmp_path), "--check").stdout
    (tmp_path / "lost+found").rmdir()


@pytest.mark.parametrize("selection", ["--last", "--since"])
def test_a_compressed_file_fails_the_gate_unless_it_is_older(tmp_path, selection):
    trace = Trace()
    server = trace.process(100)
    trace.cycle(server)
    trace.now += 3600 * SECOND
    deployed = EPOCH + trace.now
    trace.cycle(server)
    path = trace.write(tmp_path) / "1-2.spool.1.gz"
    path.write_bytes(gzip.compress(SPOOL_HEADER))
    value = 2 if selection == "--last" else f"@{deployed // SECOND}"
    for written, status in (deployed + SECOND, 3), (deployed - 60 * SECOND, 0):
        os.utime(path, ns=(written, written))
        ckscope("report", tmp_path, selection, value, "--max=1h", status=status)
    for whole in [], ["--last=9"]:
        assert "is compressed" in ckscope("report", tmp_path, *whole, "--check", status=3).stderr


@pytest.mark.parametrize("name, keep", [("metadata", 0), ("channel0_0", 10)])
def test_a_trace_that_gives_no_event_fails_the_gate(tmp_path, name, keep):
    ctf = export(one_cycle().write(tmp_path), tmp_path / "ctf")
    os.truncate(ctf / name, keep)
    assert str(ctf) in ckscope("report", tmp_path, "--check", status=3).stderr
