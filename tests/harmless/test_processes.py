"""A host that forks, execs and closes what it never opened, with the sink loaded."""

import os

import pytest

from harness import eventually
from harmless.habits import LOW_FDS
from workloads.footprint import read_each
from workloads.program import perform
from workloads.rig import check_cycles
from workloads.troubles import stopped


@pytest.fixture
def target(rig):
    return rig.server(traced=False)


@pytest.fixture
def host(start_host, target):
    """It has been a caller, so its sink is up. It must leave in silence, with status 0."""
    started = start_host()
    perform(started, target.pid, "lock", "unlock")
    yield started
    assert (started.finish(), started.log.read_text()) == (0, "")


def traced_callers(rig):
    return [operation["caller"]["pid"] for operation in rig.report()["operations"]]


def test_a_forked_child_is_never_taken_for_its_parent(rig, start_host, target):
    host = start_host()
    perform(host, target.pid, "lock", "unlock")
    child = host.ask("fork", target.pid)
    assert child["status"] == 0
    perform(host, target.pid, "lock", "unlock")
    in_child = [] if rig.daemon else [child["pid"]] * 2  # LTTng's threads stay in the parent
    assert traced_callers(rig) == [host.pid] * 2 + in_child + [host.pid] * 2
    assert host.log.read_text().count("forked after LTTng had started") == (1 if rig.daemon else 0)


def test_tracing_goes_on_after_exec(rig, host, target):
    assert host.ask("exec") == {"pid": host.pid}
    perform(host, target.pid, "lock", "unlock")
    assert traced_callers(rig) == [host.pid] * 4


def test_a_child_inherits_no_fd_from_the_tracer(host, start_host):
    assert host.ask("inherited_fds") == start_host(traced=False).ask("inherited_fds")


def test_a_server_that_daemonises_after_loading_the_driver_is_traced(rig, start_host):
    server = start_host(**({} if rig.daemon else {"CKSCOPE_SPOOL": rig.trace.name}))
    server.ask("load_driver")
    pid = server.ask("daemonise")
    server.ask("allocate", 8)
    perform(rig.caller(), pid)
    check_cycles(rig.report()["operations"], pid)


def test_daemonising_with_the_sink_up(rig, start_host, target):
    host = start_host(CKSCOPE_SPOOL_FALLBACK=rig.trace / "spool")
    perform(host, target.pid, "lock", "unlock")
    daemon = host.ask("daemonise")
    perform(host, target.pid, "lock", "unlock")
    assert host.finish() == 0
    assert traced_callers(rig) == [host.pid] * 2 + [daemon] * 2


def test_subprocess_loses_no_child(host):
    assert host.ask("spawn", 25) == [0]


def test_multiprocessing(host):
    for method in ("fork", "spawn", "forkserver"):
        assert host.ask("use_pool", method) == [1, 2, 3]


@pytest.mark.parametrize("method", ["close", "closefrom", "close_range", "dup2_low", "dup2"])
def test_a_host_that_takes_every_fd_keeps_its_files_to_itself(rig, host, target, method):
    assert host.ask("take_all_fds", method)
    perform(host, target.pid, "lock", "unlock")
    rig.end_recording()  # makes the daemon talk to the host
    assert host.finish() == 0
    assert (rig.folder / "own").read_bytes() == b""
    if method != "dup2":
        assert traced_callers(rig) == [host.pid] * 4


@pytest.mark.parametrize("sink", ["spool"])
def test_in_mid_operation_the_spool_is_clear_of_the_numbers_that_a_dup2_takes(host, target):
    def has_it_high():
        fds = read_each(f"/proc/{host.pid}/fd", os.readlink)
        return min((fd for fd in fds if fds[fd].endswith(".spool")), default=0) >= LOW_FDS

    with stopped(target):
        host.send("lock", target.pid)
        eventually(has_it_high)
    assert host.receive()["result"] == 0


def test_close_range_keeps_its_flags(host):
    assert host.ask("mark_close_on_exec")


@pytest.mark.parametrize("sink", ["spool"])
def test_the_spool_lets_a_host_enter_a_user_namespace(host, start_host):
    """Any thread of ours would forbid it, as LTTng's do."""
    if start_host(traced=False).ask("unshare_user") != 0:
        pytest.skip("user namespaces are not allowed here")
    assert host.ask("unshare_user") == 0
