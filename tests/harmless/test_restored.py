"""A process that CRIU has restored remembers a spool file that its image may have outlived."""

import contextlib

import pytest

import harness
from workloads.criu import kill, reap
from workloads.whole import act

pytestmark = pytest.mark.parametrize("sink", ["spool"])


@pytest.fixture
def restore(rig, may_snapshot, tmp_path):
    """Takes a server's snapshot, and gives a function that restores it and returns the server."""
    server = rig.server()
    act("snapshot", server.ready().pid, "--to", tmp_path / "snapshot")
    reap(server)

    def run():
        act("restore", tmp_path / "snapshot")
        return server

    yield run
    with contextlib.suppress(ProcessLookupError):
        kill(server)


def empty(spool):
    for file in spool.iterdir():
        file.unlink()


def test_a_file_that_went_after_the_dump_is_no_loss(rig, restore):
    empty(rig.trace)
    server = restore()
    harness.ckscope("report", rig.trace, "--check")
    assert server.log.read_text() == ""


def test_a_file_that_goes_after_the_restore_is_missed(rig, restore):
    server = restore()
    empty(rig.trace)
    act("suspend", server.pid)
    assert harness.report(rig.trace)["lost_events"] == 1
