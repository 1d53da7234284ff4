"""A thread that is cancelled inside the driver leaves nothing of ours open or locked."""

import pytest

from harness import TEST_PROGRAMS, eventually
from workloads.footprint import open_files, threads
from workloads.program import PATIENCE, perform

CLEAN = {"cancelled": 1, "spool_fds": 0, "loads": 1}


def test_a_thread_that_is_cancelled_as_it_calls(rig):
    """With LTTng, the first cancellation point would be inside the load of it."""
    target = rig.server(traced=False)
    host = rig.start("host", [TEST_PROGRAMS / "cancelling", "before", target.pid])
    assert host.ask("cancel") == CLEAN


@pytest.mark.parametrize("sink", ["spool"])
def test_a_thread_that_is_cancelled_while_it_waits_for_the_reply(rig):
    target = rig.server(CKSCOPE_REPLAY_LOCK_WAIT_MS=20_000)
    host = rig.start("host", [TEST_PROGRAMS / "cancelling", "during", target.pid])
    eventually(lambda: any(path.endswith(".spool") for path in open_files(target.pid)))
    assert host.ask("cancel") == CLEAN
    target.process.kill()
    (lock,) = rig.report()["operations"]
    assert lock["caller"]["pid"] == host.pid


@pytest.mark.parametrize("sink", ["spool"])
def test_the_drivers_own_thread_in_mid_checkpoint(rig, tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    command = [TEST_PROGRAMS / "cancelling", "driver", 0]
    host = rig.start("host", command, CKSCOPE_STORE=store, CKSCOPE_REPLAY_HANG="copy-out")
    caller = rig.caller(traced=False)

    def ours():
        return [
            path for path in open_files(host.pid) if path.startswith((str(rig.trace), str(store)))
        ]

    perform(caller, host.pid, "lock")
    caller.send("checkpoint", host.pid)
    eventually(lambda: len(set(ours())) == 2, PATIENCE)
    host.ask("cancel")
    eventually(lambda: ours() == [] and "ckscope-boost" not in threads(host.pid).values(), PATIENCE)
    host.process.kill()
    assert list(store.iterdir()) == []  # half a checkpoint must not look like a whole one
