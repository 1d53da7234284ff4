"""What `ckscope watch` costs as it counts ever more operations. It needs no GPU."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from synthetic import MIB, Trace
from workloads.watch import Watch, watching

GROWTH_LIMIT = 1.1
SERVERS = 20
CYCLES_PER_FILE = 25
OPERATIONS_PER_ROUND = 4 * SERVERS * CYCLES_PER_FILE
IDLE_SECONDS = 10


def status_megabytes(watch: Watch, field: str) -> float:
    status = Path(f"/proc/{watch.process.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def cpu_seconds(watch: Watch) -> float:
    return int(Path(f"/proc/{watch.process.pid}/schedstat").read_text().split()[0]) / 1e9


def add_round(trace: Trace, number: int, spool: Path) -> None:
    """Every server starts anew, with a new caller, and leaves two files."""
    pids = range(2 * SERVERS * number + 1, sys.maxsize, 2)
    for server, pid in zip(range(SERVERS), pids):
        target = trace.process(pid, labels=f"model={server}")
        caller = trace.process(pid + 1)
        for _ in range(CYCLES_PER_FILE):
            trace.cycle(target, caller, 4 * MIB)
    files = {f"{process.pid}.spool": process.encode() for process in trace.processes}
    for name, content in files.items():
        (spool / name).write_bytes(content)
    trace.processes.clear()


def measure(scratch: Path, rounds: int) -> list[float]:
    """Returns the peak of memory after each tenth of the rounds."""
    spool = scratch / "spool"
    spool.mkdir()
    trace, peaks = Trace(), []
    print("| operations | files so far | peak MB | CPU s |\n|---|---|---|---|")
    with watching(spool, scratch / "log", "--keep", "20M") as watch:
        for number in range(1, rounds + 1):
            add_round(trace, number, spool)
            if number % (rounds // 10):
                continue
            count = number * OPERATIONS_PER_ROUND
            counted = watch.until(lambda metrics: metrics.operations() >= count).operations()
            if counted != count:
                sys.exit(f"{counted:.0f} operations were counted of {count}")
            peaks.append(status_megabytes(watch, "VmHWM"))
            files = 2 * SERVERS * number
            print(f"| {count} | {files} | {peaks[-1]:.1f} | {cpu_seconds(watch):.1f} |", flush=True)
        time.sleep(IDLE_SECONDS)  # it pauses for that long after much work
        before = cpu_seconds(watch)
        time.sleep(IDLE_SECONDS)
        share = (cpu_seconds(watch) - before) / IDLE_SECONDS
        print(f"\nIdle, with {len(os.listdir(spool))} files: {share:.1%} of a core")
    return peaks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--operations", type=int, default=500_000)
    tenth = max(1, parser.parse_args().operations // OPERATIONS_PER_ROUND // 10)
    with tempfile.TemporaryDirectory() as scratch:
        peaks = measure(Path(scratch), 10 * tenth)
    if peaks[-1] > GROWTH_LIMIT * peaks[1]:
        sys.exit(f"missed: at most {GROWTH_LIMIT} times the memory for five times the operations")


if __name__ == "__main__":
    main()
