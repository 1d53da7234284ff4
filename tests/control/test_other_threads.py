"""While the driver copies, a command stops the rank's other threads. It always lets them go."""

import contextlib
import os
import re
import signal
from pathlib import Path

import pytest

from control.threaded_server import ENDED_BY_HANDLER
from harness import TIMEOUT, eventually
from workloads.footprint import read_each, restore_threads
from workloads.program import perform, python
from workloads.whole import act, refusal, start


@pytest.fixture(autouse=True)
def may_trace():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if os.geteuid() != 0 and scope.exists() and int(scope.read_text()):
        pytest.skip("only root may trace another's child here")


def start_server(rig, **settings):
    server = rig.start("server", python("control.threaded_server"), **settings)
    return server, set(server.ask("start_idle_threads", 4))


def threads_in(state, pid):
    statuses = read_each(f"/proc/{pid}/task", lambda task: (task / "status").read_text())
    return {tid for tid, status in statuses.items() if f"({state})" in status}


def status_number(tid, name):
    return int(re.search(rf"^{name}:\s+(\d+)", Path(f"/proc/{tid}/status").read_text(), re.M)[1])


def is_stopped_by_suspend(server, tid):
    """A thread that waits for good sleeps again only after a stop."""
    eventually(lambda: tid in threads_in("sleeping", server.pid))
    before = status_number(tid, "voluntary_ctxt_switches")
    act("suspend", server.pid)
    return status_number(tid, "voluntary_ctxt_switches") > before


@contextlib.contextmanager
def in_endless_copy(rig, command):
    """Yields the server, its stopped threads and the command."""
    place = "copy-out" if command == "suspend" else "copy-in"
    server, idle = start_server(rig, CKSCOPE_REPLAY_HANG=place)
    if command == "resume":
        act("suspend", server.pid)
    with start(command, server.pid) as running:
        try:
            eventually(lambda: idle <= threads_in("tracing stop", server.pid))
            yield server, threads_in("tracing stop", server.pid), running
        finally:
            running.kill()


@pytest.mark.parametrize("command", ["suspend", "resume"])
def test_they_go_on_if_the_driver_stands_still(rig, command):
    with in_endless_copy(rig, command) as (server, stopped, running):
        assert not stopped & set(restore_threads(server.pid))
        eventually(lambda: not threads_in("tracing stop", server.pid))
        assert running.poll() is None


def test_they_go_on_if_the_command_is_killed(rig):
    with in_endless_copy(rig, "suspend") as (server, stopped, running):
        holder = status_number(min(stopped), "TracerPid")
        assert holder > 0
        os.kill(holder, signal.SIGSTOP)  # so that it sees no standstill
        running.kill()
        eventually(lambda: not threads_in("tracing stop", server.pid))


def test_they_go_on_when_the_copy_ends(rig):
    server, _ = start_server(rig)
    act("suspend", server.pid)
    is_free = f"! grep -q 'TracerPid:.[1-9]' /proc/{server.pid}/task/*/status"
    act("resume", server.pid, "--ready", f"{is_free} || touch {rig.folder}/held")
    assert not (rig.folder / "held").exists()


def test_an_exec_in_the_midst_of_the_stopping_hangs_nothing(rig):
    server, idle = start_server(rig)
    server.ask("start_idle_threads", 1500)
    server.send("exec_once_traced", min(idle))
    assert "ended" in refusal("suspend", server.pid)


def test_a_signal_reaches_its_handler(rig):
    with in_endless_copy(rig, "suspend") as (server, _, _):
        os.kill(server.pid, signal.SIGTERM)
        assert server.process.wait(TIMEOUT) == ENDED_BY_HANDLER


@pytest.mark.parametrize(
    "settings, is_stopped", [({}, True), ({"traced": False}, False), ({"CKSCOPE_TRACE": 0}, False)]
)
def test_only_a_rank_that_holds_late_threads_is_stopped(rig, settings, is_stopped):
    server, idle = start_server(rig, **settings)
    assert is_stopped_by_suspend(server, min(idle)) == is_stopped


def test_a_rank_that_has_covered_our_handler_is_not_stopped(rig):
    (server, idle), caller = start_server(rig), rig.caller(traced=False)
    perform(caller, server.pid, "lock", "checkpoint")
    server.ask("handle_faults")
    perform(caller, server.pid, "restore", "unlock")
    assert not is_stopped_by_suspend(server, min(idle))
