"""The store on a disk: its rate, the host memory that it needs, and what reuse saves."""

import argparse
import contextlib
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.cold_start import direct_io, memory
from bench.cold_start.modes import MODES
from bench.cold_start.traces import copying_operations
from bench.session import Session, interleave, medians, print_head, probe_caller
from harness import PRIVATE
from workloads import folders
from workloads.program import perform, python

SPARE_BYTES = 1 << 30  # for the context
CHANGED_PERCENT = 10
TIMEOUT = 600


@contextlib.contextmanager
def store_folder(options: argparse.Namespace, mebibytes: int) -> Iterator[Path]:
    if folders.file_system(options.disk) == "tmpfs":
        raise OSError(f"{options.disk} is no disk; name one with --disk")
    with folders.folder_below(options.disk, (mebibytes << 20) + SPARE_BYTES) as folder:
        yield folder


def settings(session: Session, store: Path) -> dict[str, object]:
    (session.folder / "trace").mkdir()
    return MODES["store"].settings(store, session.folder / "trace")


def probe_cycle(session: Session, store: Path, mebibytes: int, *flags: str) -> list[float]:
    """The rates of a fresh target's checkpoint and restore, in GB/s. The probe checks each byte."""
    with session.part("store"):
        probe_caller(session, [f"--size={mebibytes}M", *flags], settings(session, store))
        checkpoint, restore = copying_operations(session.report("trace"), "store")
    folders.empty(store)
    return [
        checkpoint["store"]["written_bytes"] / checkpoint["duration_ns"],
        restore["store"]["read_bytes"] / restore["duration_ns"],
    ]


def against_direct_io(session: Session, options: argparse.Namespace, mebibytes: int) -> None:
    size, repeat = mebibytes << 20, options.repeat or 3  # a shared disk's rate drifts
    with store_folder(options, mebibytes) as store:
        file = store / "plain"
        best = direct_io.best_settings(file, size)

        def plain() -> list[float]:
            rates = [
                direct_io.rate(file, size, best[0], writing=True),
                direct_io.rate(file, size, best[1], writing=False),
            ]
            print(f"  direct I/O: {rates[0]:.2f}, {rates[1]:.2f} GB/s", file=sys.stderr)
            file.unlink()
            return rates

        samples = interleave(
            {"store": lambda: probe_cycle(session, store, mebibytes), "plain": plain}, repeat
        )
    print_head(
        f"{mebibytes} MiB on {folders.file_system(options.disk)}, medians of {repeat} in turn. The"
        " store's rate is the bytes on the disk over the whole operation, the driver's own work"
        f" included. Direct I/O has the best of {len(direct_io.SETTINGS)} settings in a trial.",
        *("", "store GB/s", "direct I/O GB/s", "with", "store over direct I/O"),
    )
    rows = zip(("checkpoint", "restore"), *map(medians, samples.values()), best)
    for action, ours, theirs, setting in rows:
        session.print_row(action, f"{ours:.2f}", f"{theirs:.2f}", setting, f"{ours / theirs:.0%}")


def inside_a_cgroup(session: Session, options: argparse.Namespace, mebibytes: int) -> None:
    with store_folder(options, mebibytes) as store, memory.limited_to(options.limit << 20) as group:
        members, program = shlex.quote(str(group.members)), PRIVATE / "probe-target"
        target = session.folder / "confined-target"
        target.write_text(f'#!/bin/sh\necho $$ >{members} && exec {shlex.quote(str(program))} "$@"')
        target.chmod(0o755)
        rates = probe_cycle(session, store, mebibytes, f"--target={target}")
        peak = int(group.peak.read_text())
    print_head(
        "One cycle on a disk, with the target inside a memory cgroup from its start.",
        *("on the GPU", "limit", "the cgroup's peak", "checkpoint GB/s", "restore GB/s"),
    )
    sizes = [f"{size} MiB" for size in (mebibytes, options.limit, peak >> 20)]
    session.print_row(*sizes, *(f"{rate:.2f}" for rate in rates))


def with_reuse(session: Session, options: argparse.Namespace, mebibytes: int) -> None:
    with store_folder(options, mebibytes) as store, session.part("store"):
        command = python("workloads.memory_server", mebibytes)
        server = session.start("server", command, **settings(session, store), CKSCOPE_STORE_REUSE=1)
        for cycle in range(1 + (options.repeat or 1)):
            if cycle:
                server.ask("change", cycle, CHANGED_PERCENT, timeout=TIMEOUT)
            perform(server, server.ready(TIMEOUT).pid, timeout=TIMEOUT)
        if server.ask("damage", timeout=TIMEOUT):
            raise RuntimeError("the device's memory has changed")
        checkpoints: list[Any] = copying_operations(session.report("trace"), "store")[::2]
    print_head(
        f"{mebibytes} MiB on a disk, with reuse. Between two checkpoints, {CHANGED_PERCENT}% of it"
        " is changed, in scattered pieces of 4 MiB.",
        *("checkpoint", "s", "written GB", "the first over this"),
    )
    for number, each in enumerate(checkpoints, 1):
        ns, written = each["duration_ns"], each["store"]["written_bytes"]
        ratio = checkpoints[0]["duration_ns"] / ns
        session.print_row(number, f"{ns / 1e9:.2f}", f"{written / 1e9:.2f}", f"{ratio:.1f}")
