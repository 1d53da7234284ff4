"""While the driver copies, a command stops the rank's other threads. It always lets them go."""

import contextlib
import os
import re
import signal
from pathlib import Path

import pytest

from harness import TIMEOUT, eventually
from workloads.footprint import read_each, restore_threads
from workloads.whole import act, ranks_of, start


def stopped_threads(pid):
    statuses = read_each(f"/proc/{pid}/task", lambda task: (task / "status").read_text())
    return {tid for tid, status in statuses.items() if "(tracing stop)" in status}


@contextlib.contextmanager
def in_endless_copy(rig, command):
    """Yields the server and the command, once the server's first thread has stopped."""
    server = rig.server(CKSCOPE_REPLAY_HANG="copy-out" if command == "suspend" else "copy-in")
    if command == "resume":
        act("suspend", server.pid)
    with start(command, server.pid) as running:
        try:
            eventually(lambda: server.pid in stopped_threads(server.pid))
            yield server, running
        finally:
            running.kill()


def status_number(pid, name):
    return int(re.search(rf"^{name}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text(), re.M)[1])


@pytest.fixture(autouse=True)
def may_trace():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if os.geteuid() != 0 and scope.exists() and int(scope.read_text()):
        pytest.skip("only root may trace another's child here")


@pytest.mark.parametrize("command", ["suspend", "resume"])
def test_they_go_on_if_the_driver_stands_still(rig, command):
    with in_endless_copy(rig, command) as (server, running):
        assert not stopped_threads(server.pid) & set(restore_threads(server.pid))
        eventually(lambda: not stopped_threads(server.pid))
        assert running.poll() is None


def test_they_go_on_if_the_command_is_killed(rig):
    with in_endless_copy(rig, "suspend") as (server, running):
        os.kill(
            status_number(server.pid, "TracerPid"), signal.SIGSTOP
        )  # so that it sees no standstill
        running.kill()
        eventually(lambda: not stopped_threads(server.pid))


def test_a_signal_is_not_lost(rig):
    with in_endless_copy(rig, "suspend") as (server, _):
        os.kill(server.pid, signal.SIGTERM)
        assert server.process.wait(TIMEOUT) == -signal.SIGTERM


@pytest.mark.parametrize("has_preload", [True, False])
def test_only_a_rank_with_the_preload_is_stopped(rig, has_preload):
    """Without the preload, a thread that goes on after the checkpoint may crash in libcuda."""
    server = rig.server(traced=has_preload)
    eventually(lambda: "\tS (sleeping)" in Path(f"/proc/{server.pid}/status").read_text())
    before = status_number(server.pid, "voluntary_ctxt_switches")
    act("suspend", server.pid)
    assert (status_number(server.pid, "voluntary_ctxt_switches") > before) == has_preload


def test_no_thread_is_held_after_a_command(serve):
    server = serve()
    for command in "suspend", "resume":
        act(command, server.pid)
        assert [status_number(rank["pid"], "TracerPid") for rank in ranks_of(server)] == [0, 0]
