"""Whatever has happened to the sink, checkpoints succeed and the server lives."""

import contextlib
import os
import signal
import socket
import tempfile

import pytest

import harness
from workloads.lttng import Daemon
from workloads.program import perform, python

DEFAULT_REGISTER_TIMEOUT_NS = 3_000_000_000  # LTTng's own
NO_FOLDER = "/dev/null/spool"

with_spool = pytest.mark.parametrize("sink", ["spool"])
with_lttng = pytest.mark.parametrize("sink", ["lttng"])


@pytest.fixture
def daemon():
    """One that can be harmed."""
    with contextlib.closing(Daemon()) as made:
        yield made


@pytest.fixture
def full_disk(request, sink, folder):
    """A small file system where the trace goes, which a cycle's events overflow."""
    path = (
        request.getfixturevalue("daemon").home if sink == "lttng" else folder / "small"
    ) / "trace"
    path.mkdir(parents=True)
    if harness.run("mount", "-t", "tmpfs", "-o", "size=16k", "small", path, status=None).returncode:
        pytest.skip("cannot mount a tmpfs")
    yield path
    harness.run("umount", "--lazy", path)


def survive(rig, server):
    """Two cycles and a clean exit. Returns what the server has said on stderr."""
    server.ask("allocate", 8)
    caller = rig.caller(traced=False)
    for _ in range(2):
        perform(caller, server.pid)
    assert server.ask("damage") == []
    assert server.finish() == 0
    return server.log.read_text().splitlines()


@with_spool
def test_a_missing_spool_folder_is_made(rig, start_host):
    missing = rig.folder / "missing/as/yet/"
    assert survive(rig, start_host(CKSCOPE_SPOOL=missing)) == []
    assert len(harness.report(missing)["operations"]) == 8


@with_spool
def test_a_spool_folder_that_cannot_be_made(rig, start_host):
    (line,) = survive(rig, start_host(CKSCOPE_SPOOL=NO_FOLDER))
    assert f"{NO_FOLDER}: Not a directory" in line


@with_spool
def test_a_warning_to_a_stderr_that_nobody_reads(rig, start_host):
    server = start_host(CKSCOPE_SPOOL=NO_FOLDER)
    server.ask("break_stderr")
    survive(rig, server)


@with_spool
def test_a_broken_spool_does_not_garble_what_criu_parses(rig):
    server = rig.server()
    for flag in ("--get-restore-tid", "--get-state"):
        command = (rig.site.cuda_checkpoint(), flag, "--pid", server.pid)
        assert rig.run(*command, env={"CKSCOPE_SPOOL": NO_FOLDER}).stderr == ""


def test_a_full_disk(full_disk, rig, start_host):
    if rig.daemon:
        assert survive(rig, start_host()) == []
        rig.abandon_recording()
    else:
        lines = survive(rig, start_host(CKSCOPE_SPOOL=full_disk))
        assert lines and all("No space left" in line for line in lines)
        assert harness.report(full_disk)["lost_events"] > 0


@pytest.mark.parametrize("size", [0, 2000])
def test_a_limit_on_file_size(rig, start_host, size):
    server = start_host()
    server.ask("limit_files", size)
    assert all("File too large" in line for line in survive(rig, server))


@with_spool
def test_no_session_daemon(rig, start_host):
    assert survive(rig, start_host(CKSCOPE_SPOOL="", LTTNG_HOME=rig.folder)) == []


@with_lttng
def test_a_frozen_daemon_holds_up_the_first_lock_only_briefly(rig, start_host):
    """A busy host can only make the wait longer, so one server that is quick proves it."""

    def start_a_quick_one():
        server = start_host()
        server.ask("allocate", 8)
        lock_ns, _ = perform(rig.caller(traced=False), server.pid, "lock", "unlock")
        return lock_ns < DEFAULT_REGISTER_TIMEOUT_NS and server

    rig.abandon_recording()
    rig.daemon.signal(signal.SIGSTOP)
    server = harness.eventually(start_a_quick_one)
    (line,) = survive(rig, server)
    assert "session daemon does not answer" in line


@with_lttng
def test_a_recording_does_not_count_on_a_daemon_that_is_late(rig):
    """Root's daemon is mute, and the other one's session may be anybody's."""
    if harness.run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("it needs a /run of its own")
    with tempfile.TemporaryDirectory(dir="/tmp") as run, socket.socket(socket.AF_UNIX) as mute:
        os.mkdir(f"{run}/lttng")
        mute.bind(f"{run}/lttng/lttng-ust-sock-8")
        mute.listen()
        own_run = "unshare", "--mount", "sh", "-c", 'mount --bind $0 /run && exec "$@"', run
        command, spool = [*own_run, *python("harmless.habits")], rig.folder / "fallback"
        (line,) = survive(rig, rig.start("host", command, CKSCOPE_SPOOL_FALLBACK=spool))
    assert "using the spool instead" in line and len(harness.report(spool)["operations"]) == 8


@with_lttng
@pytest.mark.parametrize("harm", [signal.SIGSTOP, signal.SIGKILL], ids=["frozen", "killed"])
def test_a_daemon_lost_while_it_records(rig, start_host, harm):
    server = start_host()
    server.ask("allocate", 8)
    perform(rig.caller(traced=False), server.pid)
    rig.abandon_recording()
    rig.daemon.signal(harm)
    assert survive(rig, server) == []
