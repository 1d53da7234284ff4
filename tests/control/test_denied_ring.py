"""A server that asks for an io_uring, with real CRIU."""

from workloads.criu import reap
from workloads.whole import act


def test_a_server_that_is_denied_its_ring_comes_back_and_is_still_denied(serve, criu, folder):
    server = serve(module="control.habits", CKSCOPE_IO_URING=0)
    assert server.ask("io_uring") == [-1, -1]
    act("snapshot", server.pid, "--to", folder / "snapshot")
    reap(server)
    act("restore", folder / "snapshot")
    assert server.ask("io_uring") == [-1, -1]
