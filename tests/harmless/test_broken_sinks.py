"""Whatever has happened to the sink, checkpoints succeed and the server lives."""

import contextlib
import signal

import pytest

import harness
from workloads.lttng import Daemon
from workloads.program import perform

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
    server = start_host()
    server.ask("allocate", 8)
    rig.abandon_recording()
    rig.daemon.signal(signal.SIGSTOP)
    lock_ns, _ = perform(rig.caller(traced=False), server.pid, "lock", "unlock")
    assert lock_ns < DEFAULT_REGISTER_TIMEOUT_NS
    (line,) = survive(rig, server)
    assert "session daemon does not answer" in line


@with_lttng
@pytest.mark.parametrize("harm", [signal.SIGSTOP, signal.SIGKILL], ids=["frozen", "killed"])
def test_a_daemon_lost_while_it_records(rig, start_host, harm):
    server = start_host()
    server.ask("allocate", 8)
    perform(rig.caller(traced=False), server.pid)
    rig.abandon_recording()
    rig.daemon.signal(harm)
    assert survive(rig, server) == []
