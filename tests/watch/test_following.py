"""It reads what is new, and counts nothing twice, whatever happens to the files."""

import os
import random
import shutil

import pytest

from harness import report
from report import scenes
from synthetic import MIB, SPOOL_HEADER, Trace
from watch.writers import Writer, caught_up
from workloads.program import perform
from workloads.watch import check_against_report

SERVER = "model=a"


def counted(watcher, spool):
    return caught_up(watcher, spool).operations(model="a")


def bytes_read(watcher):
    with open(f"/proc/{watcher.process.pid}/io") as file:
        return int(file.readline().split()[1])


def test_only_what_is_new_is_read(watch, spool):
    writer = Writer(spool, SERVER).write(500)
    watcher = watch(spool)
    before = bytes_read(watcher)
    writer.write()
    assert counted(watcher, spool) == 2004
    assert bytes_read(watcher) - before < writer.path.stat().st_size / 8


def test_a_file_that_arrives_in_pieces(watch, spool):
    writer, watcher = Writer(spool, SERVER), watch(spool)
    whole = SPOOL_HEADER + writer.cycles(3)
    cuts = [0, 5, 20, *sorted(random.Random(1).sample(range(21, len(whole)), 3)), len(whole)]
    for start, end in zip(cuts, cuts[1:]):
        with writer.path.open("ab") as file:
            file.write(whole[start:end])
        metrics = caught_up(watcher, spool)
    assert metrics.operations(model="a") == metrics.operations(model="a", status="ok") == 12
    assert metrics.total("lost_events_total") == 0


def copy_and_truncate(path):
    shutil.copy(path, f"{path}.1")
    os.truncate(path, 0)


def replace_with_copy(path):
    shutil.copy(path, f"{path}.new")
    os.rename(f"{path}.new", path)


CHANGES = {
    "renamed": lambda path: path.rename(f"{path}.1"),
    "copied": lambda path: shutil.copy(path, path.with_name("copy.spool")),
    "linked": lambda path: os.link(path, path.with_name("link.spool")),
    "copied and truncated": copy_and_truncate,
    "replaced with a copy": replace_with_copy,
    "emptied": lambda path: os.truncate(path, 0),
    "cut in a record": lambda path: os.truncate(path, path.stat().st_size // 2 + 3),
    "deleted": lambda path: path.unlink(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_file_that_is_changed_under_it(watch, spool, change):
    writer = Writer(spool, SERVER).write(4)
    watcher = watch(spool)
    CHANGES[change](writer.path)
    assert counted(watcher, spool) == 16
    writer.write()
    assert counted(watcher, spool) == 20


def test_a_folder_that_goes_and_comes_back(watch, spool):
    Writer(spool, SERVER).write()
    watcher = watch(spool)
    away = spool.rename(spool.with_name("away"))
    watcher.until(lambda metrics: metrics.total("spool_readable") == 0)
    away.rename(spool)
    assert counted(watcher, spool) == 4


def test_a_real_server_whose_spool_is_removed(watch, rig):
    watcher, server = watch(rig.trace), rig.server()
    perform(server, server.pid)
    watcher.until(lambda metrics: metrics.operations() == 4)
    shutil.rmtree(rig.trace)
    perform(server, server.pid)
    metrics = watcher.until(lambda metrics: metrics.operations() >= 8)
    assert (metrics.operations(status="ok"), metrics.total("lost_events_total")) == (8, 1)


def test_damage_costs_no_later_operation(watch, spool):
    writer = Writer(spool, SERVER).write()
    writer.append(b"\1\0" * 50)
    writer.write()
    (spool / "other.spool").write_text("This is no spool file.")
    os.mkfifo(spool / "pipe.spool")
    watcher = watch(spool)
    metrics = caught_up(watcher, spool)
    assert (metrics.operations(model="a"), metrics.total("lost_events_total")) == (8, 1)
    assert watcher.said().count("is damaged") == watcher.said().count("passed over") == 1


def test_random_damage_never_ends_it(watch, spool):
    watcher, choice = watch(spool), random.Random(2)
    for _ in range(200):
        writer = Writer(spool, "damaged=yes")
        records = bytearray(writer.cycles(2))
        for _ in range(choice.randrange(1, 20)):
            records[choice.randrange(len(records))] = choice.randrange(256)
        writer.append(bytes(records))
    Writer(spool, SERVER).write()
    assert counted(watcher, spool) >= 4


@pytest.mark.parametrize("first", [0, 1])
def test_both_ends_are_one_operation_whichever_comes_first(watch, spool, first):
    processes = scenes.cycle(4 * MIB, identity=dict(labels=SERVER)).processes
    watcher = watch(spool)
    for process in processes[first], processes[1 - first]:
        for event in process.events:
            event.fields["op"] += 1 << 40  # apart from the sentinels'
        (spool / f"{process.pid}.spool").write_bytes(process.encode())
        metrics = caught_up(watcher, spool)
    counts = metrics.series("operation_duration_seconds_count")
    assert sum(count for labels, count in counts if "sentinel" not in labels) == 4


def test_a_backlog_of_many_servers_and_callers(watch, spool):
    trace = Trace()
    targets = [trace.process(100 + number, labels=f"pod={number}") for number in range(5)]
    callers = [trace.process(200 + number) for number in range(3)]
    for number in range(400):
        trace.cycle(targets[number % 5], callers[number % 3], 2 * MIB)
    check_against_report(watch(trace.write(spool)).metrics(), report(spool))
