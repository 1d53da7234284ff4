"""A thread that faults inside libcuda waits for the unlock. Every other fault is the server's."""

from pathlib import Path

import pytest

from harness import TIMEOUT, eventually
from workloads.criu import kill, reap
from workloads.program import perform, python
from workloads.whole import act


@pytest.fixture
def sink():
    return "spool"


@pytest.fixture
def server(rig):
    started = rig.start("server", python("harmless.late_server"))
    started.ask("pass_faults_on")
    return started


@pytest.fixture
def caller(rig):
    return rig.caller(traced=False)


def hold_late_thread(server, caller):
    perform(caller, server.pid, "lock", "checkpoint")
    status = Path(f"/proc/{server.pid}/task/{server.ask('start_late_thread')}/status")
    eventually(lambda: "SigBlk:\tffff" in (text := status.read_text()) and "(sleeping)" in text)


def check_own_handler_ends(server):
    assert server.process.wait(TIMEOUT) != 0
    assert "Fatal Python error: Segmentation fault" in server.log.read_text()


def test_a_late_thread_goes_on_after_the_unlock(server, caller):
    own_handler = server.ask("handler")
    hold_late_thread(server, caller)
    server.ask("bring_page_back")
    perform(caller, server.pid, "restore", "unlock")
    assert server.ask("join_late_thread") >= 12000
    assert server.ask("handler") == own_handler


def test_a_late_thread_goes_on_after_a_snapshot(server, caller, may_snapshot, tmp_path):
    hold_late_thread(server, caller)
    server.ask("bring_page_back")
    act("snapshot", server.pid, "--to", tmp_path / "snapshot")
    reap(server)
    act("restore", tmp_path / "snapshot")
    assert server.ask("join_late_thread") >= 12000
    kill(server)


def test_a_fault_that_outlasts_the_restore_is_the_servers(server, caller):
    hold_late_thread(server, caller)
    perform(caller, server.pid, "restore")
    caller.send("unlock", server.pid)
    check_own_handler_ends(server)


@pytest.mark.parametrize("fault", ["fault", "send_fault"])
def test_another_fault_is_the_servers_at_once(server, caller, fault):
    perform(caller, server.pid, "lock", "checkpoint")
    server.send(fault)
    check_own_handler_ends(server)


def test_a_handler_that_the_server_sets_meanwhile_is_never_covered(rig, caller):
    """It passes faults on to ours, so ours must not pass them back."""
    server = rig.start("server", python("harmless.late_server"))
    perform(caller, server.pid, "lock", "checkpoint")
    server.ask("pass_faults_on")
    own_handler = server.ask("handler")
    perform(caller, server.pid, "restore", "unlock", "lock", "checkpoint")
    assert server.ask("handler") == own_handler
    server.send("fault")
    check_own_handler_ends(server)
