"""--keep deletes the oldest spool files, and nothing else."""

import os
import time

import pytest

from harness import ckscope, report
from synthetic import EPOCH, SPOOL_HEADER
from watch.writers import Writer, caught_up
from workloads.program import perform


def test_the_oldest_go_first_and_stay_counted(watch, spool):
    paths = [Writer(spool).write().path for _ in range(6)]
    os.utime(paths[-1], (0, 0))  # the age is that of the events
    limit = 2 * paths[0].stat().st_size + 10
    watcher = watch(spool, "--keep", f"{limit}B")
    metrics = watcher.until(lambda metrics: metrics.total("spool_deleted_files_total"))
    assert sorted(spool.iterdir()) == sorted(paths[-2:])
    assert metrics.total("spool_bytes") <= metrics.total("spool_limit_bytes") == limit
    assert (metrics.operations(), metrics.total("spool_deleted_files_total")) == (24, 4)

    newest = Writer(spool).write().path
    metrics = watcher.until(lambda metrics: metrics.total("spool_deleted_files_total") == 5)
    assert sorted(spool.iterdir()) == sorted([paths[-1], newest])
    assert metrics.operations() == 28


def test_only_spool_files_of_the_folder_are_deleted(watch, spool, tmp_path):
    (tmp_path / "outside").mkdir()
    outside = [Writer(tmp_path / "outside").write().path for _ in range(2)]
    (spool / "a-link.spool").symlink_to(outside[0])
    (spool / "folder").symlink_to(tmp_path / "outside")
    (spool / "notes.txt").write_bytes(outside[0].read_bytes())
    (spool / "weights.store").write_bytes(bytes(9999))
    (spool / "other.spool").write_bytes(bytes(9999))
    (spool / "newer.spool").write_bytes(SPOOL_HEADER[:8] + b"\xff" * 9999)
    others = sorted(spool.iterdir())
    Writer(spool).write()
    watch(spool, "--keep", "1K").until(lambda metrics: metrics.total("spool_deleted_files_total"))
    assert sorted(spool.iterdir()) == others
    assert all(path.exists() for path in outside)


def test_a_live_servers_file_stays_until_it_has_ended(watch, rig):
    server = rig.server()
    perform(server, server.pid)
    (own,) = rig.trace.iterdir()
    watcher = watch(rig.trace, "--keep", "1K")
    Writer(rig.trace).write()
    watcher.until(lambda metrics: metrics.total("spool_deleted_files_total"))
    perform(server, server.pid)
    metrics = watcher.until(lambda metrics: metrics.operations() == 12)
    assert list(rig.trace.iterdir()) == [own]
    assert metrics.total("lost_events_total") == 0

    server.finish()
    watcher.until(lambda metrics: metrics.total("spool_files") == 0)
    assert not own.exists()


def test_the_full_files_of_a_live_server_go(watch, rig):
    server = rig.server()
    perform(server, server.pid)
    (full,) = rig.trace.iterdir()
    os.truncate(full, 16 << 20)
    perform(server, server.pid)
    watcher = watch(rig.trace, "--keep", "1K")
    watcher.until(lambda metrics: metrics.total("spool_deleted_files_total"))
    (current,) = rig.trace.iterdir()
    assert current != full


def test_a_writer_that_it_cannot_see_is_taken_to_live(watch, spool):
    elsewhere = Writer(spool)
    elsewhere.trace.now, then = time.time_ns() - EPOCH, elsewhere.trace.now
    elsewhere.write()
    elsewhere.trace.now = then
    Writer(spool).write()
    watch(spool, "--keep", "1K").until(lambda metrics: metrics.total("spool_deleted_files_total"))
    assert list(spool.iterdir()) == [elsewhere.path]


@pytest.mark.parametrize("traced", [True, False])
def test_a_trace_that_was_saved_below_the_spool_stays(watch, rig, traced):
    server, saved = rig.server(traced=traced), rig.trace / "incident"
    for command in "suspend", "resume":
        ckscope(command, server.pid, "-o", saved / command, env=rig.env(traced=False))
    ckscope("mark", "start", "-o", saved / "marks")
    server.finish()
    files, before = set(saved.rglob("*")), report(saved)
    watcher = watch(f"{rig.trace}//", "--keep", "1B")
    caught_up(watcher, rig.trace)
    metrics = watcher.until(lambda metrics: metrics.total("spool_files") == 0)
    assert list(rig.trace.iterdir()) == [saved] and metrics.total("spool_bytes") == 0
    assert set(saved.rglob("*")) == files and report(saved) == before


def test_a_recording_stays_and_a_spool_below_the_folder_is_bounded(watch, rig):
    recording, below = rig.trace / "sweep", rig.trace / "pod-a"
    ckscope("record", "--sink=spool", "-o", recording, "true")
    (recording / "spool").mkdir(exist_ok=True)
    below.mkdir()
    recorded, old = Writer(recording / "spool").write().path, Writer(below).write().path
    watch(rig.trace, "--keep", "1B").until(lambda metrics: metrics.total("spool_files") == 0)
    assert recorded.exists() and not old.exists()
