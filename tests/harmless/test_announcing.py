"""What is lost or ignored is said on stderr, and again in the report."""

import os
import shutil

import pytest

import harness
from workloads.program import perform, python
from workloads.rig import check_cycles

with_spool = pytest.mark.parametrize("sink", ["spool"])


def said(program):
    return [line.removeprefix("ckscope: ") for line in program.log.read_text().splitlines()]


def test_every_mistyped_setting_is_named_once(rig):
    typos = {"CKSCOPE_BOOST_KEEP": "maybe", "CKSCOPE_BOOST_SPARSE": " tru "}
    server = rig.server(CKSCOPE_BOOST=" Yes ", **typos)
    perform(rig.caller(traced=False), server.pid)
    expected = [
        f"{name}={text.strip()} is ignored: set it to 1 or 0" for name, text in typos.items()
    ]
    assert said(server) == rig.report()["warnings"] == expected


@with_spool
def test_a_mistyped_setting_is_named_with_tracing_off(rig):
    server = rig.server(CKSCOPE_TRACE="OFF", CKSCOPE_BOOST="tru")
    perform(rig.caller(traced=False), server.pid)
    (line,) = said(server)
    assert line.startswith("CKSCOPE_BOOST=tru is ignored")
    assert list(rig.trace.iterdir()) == []


@with_spool
def test_each_outage_of_the_spool(rig):
    server, caller = rig.server(), rig.caller(traced=False)
    perform(caller, server.pid)
    for _ in range(2):
        aside = rig.trace.rename(rig.folder / "aside")
        rig.trace.touch()
        perform(caller, server.pid)
        rig.trace.unlink()
        aside.rename(rig.trace)
        perform(caller, server.pid)
    outage = f"cannot write to the spool in {rig.trace}: Not a directory; events are lost"
    assert said(server) == [outage] * 2

    harness.ckscope("export", rig.trace, "--format", "ctf", "-o", rig.folder / "ctf")
    for report in harness.report(rig.trace), harness.report(rig.folder / "ctf"):
        check_cycles(report["operations"], server.pid, cycles=3)
        assert (report["lost_events"], report["more_may_be_lost"]) == (8, True)
        (warning,) = report["warnings"]
        assert warning.startswith(f"pid {server.pid}: ") and "operations are missing" in warning


def copy_and_truncate(file):
    shutil.copy(file, f"{file}.1")
    os.truncate(file, 0)


@with_spool
@pytest.mark.parametrize(
    "rotate, cycles",
    [
        (os.remove, 2),
        (lambda file: os.truncate(file, 0), 2),
        (lambda file: file.rename(f"{file}-20300101"), 3),
        (copy_and_truncate, 3),
    ],
    ids=["removed", "emptied", "renamed", "copytruncate"],
)
def test_a_rotated_spool_file(rig, rotate, cycles):
    server, caller = rig.server(), rig.caller(traced=False)
    perform(caller, server.pid)
    rotate(*rig.trace.iterdir())
    for _ in range(2):
        perform(caller, server.pid)
    report = harness.report(rig.trace)
    check_cycles(report["operations"], server.pid, cycles)
    (line,) = said(server)
    assert "emptied, moved or removed" in line
    assert report["warnings"] == [f"pid {server.pid}: {line}"]


@pytest.mark.parametrize("shift_s", [-1, 100_000])
def test_a_shifted_monotonic_clock_loses_nothing(rig, shift_s):
    """CRIU restores a process into a time namespace."""
    shifted = ["unshare", "--time", "--fork", f"--monotonic={shift_s}"]
    if harness.run(*shifted, "true", status=None).returncode:
        pytest.skip("time namespaces are not allowed here")
    server = rig.start("server", [*shifted, *python("workloads.memory_server", 8)])
    caller = rig.caller()
    perform(caller, server.pid)
    report = rig.report()
    check_cycles(report["operations"], server.pid)
    assert [each["caller"]["pid"] for each in report["operations"]] == [caller.pid] * 4
    assert report["warnings"] == []


@with_spool
def test_a_full_file_is_followed_by_a_new_one_without_a_word(rig):
    server, caller = rig.server(), rig.caller(traced=False)
    perform(caller, server.pid)
    (first,) = rig.trace.iterdir()
    os.truncate(first, 16 << 20)
    perform(caller, server.pid)
    assert first.stat().st_size == 16 << 20
    first.unlink()
    perform(caller, server.pid)
    assert said(server) == []
    check_cycles(rig.report()["operations"], server.pid, cycles=2)
