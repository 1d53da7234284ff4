"""--keep deletes the oldest spool files, and nothing else."""

import os
import time

from synthetic import EPOCH, SPOOL_HEADER
from watch.writers import Writer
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
