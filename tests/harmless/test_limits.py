"""Under a limit our own needs give way, and that is announced. Some also run on a GPU."""

import os
import resource

import pytest

import harness
from workloads.program import perform, python
from workloads.rig import check_cycles

MEBIBYTES = 8
UNUSED_UID = 54321

with_spool = pytest.mark.parametrize("sink", ["spool"])
with_lttng = pytest.mark.parametrize("sink", ["lttng"])
limits_address_space = pytest.mark.skipif(harness.SANITIZED, reason="ASan maps as it goes")


def start_limited(start_host, kind, room, **env):
    server = start_host(**env)
    server.ask("allocate", MEBIBYTES)
    server.ask("leave_room", kind, room)
    return server


def cycle(rig, server):
    """Returns what the server has said."""
    perform(rig.caller(traced=False), server.pid)
    assert server.ask("damage") == []
    return server.log.read_text().splitlines()


@with_lttng
@pytest.mark.parametrize(
    "kind, room, remedy",
    [
        pytest.param("memory", 1024, "ulimit -v", marks=limits_address_space),
        ("fds", 40, "ulimit -n"),
    ],
)
def test_lttng_gives_way_to_the_spool(rig, start_host, kind, room, remedy):
    if kind == "memory" and not rig.site.replayed:
        room *= 3  # for the real context, and still less than the address space that it reserves
    server = start_limited(start_host, kind, room, CKSCOPE_SPOOL_FALLBACK=rig.trace / "spool")
    (line,) = cycle(rig, server)
    assert remedy in line and line.endswith("using the spool instead")
    report = rig.report()
    check_cycles(report["operations"], server.pid)
    assert report["warnings"] == [line.removeprefix("ckscope: ")]


@with_lttng
@limits_address_space
def test_a_generous_limit_leaves_room_for_lttng(rig, start_host):
    server = start_limited(start_host, "memory", 1 << 20)
    assert cycle(rig, server) == []
    check_cycles(rig.report()["operations"], server.pid)


@with_lttng
@limits_address_space
@pytest.mark.parametrize("room", [100, 300])
def test_a_checkpoint_that_fits_without_lttng_succeeds(rig, start_host, room):
    server = start_limited(start_host, "memory", room, CKSCOPE_REPLAY_CONTEXT="2M")
    (line,) = cycle(rig, server)
    assert "running untraced" in line


@with_lttng
@pytest.mark.parametrize("timeout, has_daemon_run", [("3000", True), ("-1", True), ("3000", False)])
def test_lttng_without_threads_is_announced(rig, timeout, has_daemon_run):
    """Where no daemon has left its file, LTTng forks before it starts a thread."""
    if os.getuid() != 0 or harness.run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("it changes its user, and has a /dev/shm of its own")
    leave_file = "truncate -s 4096 /dev/shm/lttng-ust-wait-8" if has_daemon_run else "true"
    script = f'mount -t tmpfs tmpfs /dev/shm && {leave_file} && exec "$@"'
    command = ["unshare", "--mount", "sh", "-c", script, "sh", *python("harmless.habits")]
    host = rig.start("host", command, LTTNG_UST_REGISTER_TIMEOUT=timeout)
    host.ask("load_driver")
    host.ask("become", UNUSED_UID)
    if not host.ask("can_read", harness.PRIVATE / "sink-lttng.so"):
        pytest.skip("other users cannot read this build")
    host.ask("leave_room", "threads", 1)
    host.ask("lock", os.getpid())
    assert "cannot start its threads" in host.log.read_text()


@with_spool
def test_the_spool_leaves_the_last_fds_to_the_driver(rig, start_host):
    lines = cycle(rig, start_limited(start_host, "fds", 24))
    assert lines and all("Too many open files" in line for line in lines)


@with_spool
def test_a_limit_on_file_size_that_falls_during_a_call(rig, start_host):
    """The caller's thread, unlike the driver's, blocks no signal."""
    target, host = rig.server(traced=False, CKSCOPE_REPLAY_LOCK_WAIT_MS=700), start_host()
    host.send("lock", target.ready().pid)
    harness.eventually(lambda: any(file.stat().st_size > 100 for file in rig.trace.iterdir()))
    resource.prlimit(host.pid, resource.RLIMIT_FSIZE, (100, 100))
    assert host.receive()["result"] == 0
    assert host.finish() == 0
    assert [file.name.endswith(".cut.spool") for file in rig.trace.iterdir()] == [True]
