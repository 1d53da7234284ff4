"""As under CRIU: after the lock only the driver's thread runs, and the others hold libc's locks."""

import pytest

import harness
from workloads import folders
from workloads.holding import others_stopped
from workloads.program import BOOST_MODES, perform
from workloads.rig import check_boosted, check_cycles

pytestmark = pytest.mark.skipif(harness.SANITIZED, reason="ASan replaces malloc and its locks")


def cycle_while_frozen(rig, start_host, before_freezing=lambda: None, **env):
    server = start_host(MALLOC_ARENA_MAX=1, CKSCOPE_BOOST_THREADS=3, **env)
    caller = rig.caller(traced=False, **env)
    server.ask("allocate", 64)
    server.ask("fill", 1, 50)
    perform(caller, server.pid, "lock")
    before_freezing()
    assert server.ask("hold_locks")
    with others_stopped(server.pid):
        perform(caller, server.pid, "checkpoint", "restore", "unlock")
    server.ask("")
    assert server.ask("damage") == []
    assert server.finish() == 0
    return server.pid


@pytest.mark.parametrize("mode", ["stock", "boost", "keep_sparse"])
def test_a_traced_cycle_completes(rig, start_host, mode):
    pid = cycle_while_frozen(rig, start_host, **BOOST_MODES[mode])
    operations = rig.report()["operations"]
    check_cycles(operations, pid)
    check_boosted(operations, mode)


@pytest.mark.parametrize("sink", ["spool"])
def test_a_boosted_cycle_completes_untraced(rig, start_host):
    cycle_while_frozen(rig, start_host, CKSCOPE_TRACE=0, **BOOST_MODES["boost"])


@pytest.mark.parametrize("parent", [folders.SHARED_MEMORY, folders.DISK], ids=["tmpfs", "disk"])
def test_a_cycle_through_the_store_completes(rig, start_host, parent):
    with folders.folder_below(parent, 0) as store:
        cycle_while_frozen(rig, start_host, CKSCOPE_STORE=store)
    assert rig.report()["operations"][2]["store"]["state"] == "stored"


@pytest.mark.parametrize("sink", ["spool"])
def test_a_cycle_completes_when_the_spool_fails_meanwhile(rig, start_host):
    cycle_while_frozen(
        rig, start_host, before_freezing=lambda: rig.trace.rename(rig.folder / "gone")
    )


def test_a_cycle_in_an_unknown_conversation_completes(rig, start_host):
    cycle_while_frozen(rig, start_host, CKSCOPE_REPLAY_PROTOCOL="other")
    assert rig.report()["operations"][0]["staging_bytes"] > 0
