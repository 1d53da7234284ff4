#!/usr/bin/python3
"""Times `ckscope report` against `babeltrace2 -o dummy` on traces of many large ranks."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple, Sequence, Union

RATIO_LIMIT = 1.5
MEGABYTES_LIMIT = 200

Command = Sequence[Union[str, Path]]


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def measure(command: Command, statuses: Sequence[int] = (0,)) -> Cost:
    """CPU time is the sum over the command and its children; memory is their largest peak."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        sys.exit(f"{command[0]} failed")
    wall = time.perf_counter() - start
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def record(build: Path, sink: str, folder: Path, ranks: int, size: str) -> None:
    ckscope = build / "bin/ckscope"
    rank: Command = [build / "bench/reading/generate_trace", build / "lib/ckscope", size]
    at_once = f'for _ in $(seq {ranks}); do "$@" & done; wait'
    command: Command = [ckscope, "record", "--sink", sink, "-o", folder, "--", "sh", "-c", at_once]
    subprocess.run([*command, "sh", *rank], check=True, capture_output=True)

    report = json.loads(subprocess.check_output([ckscope, "report", folder, "--json"]))
    if report["lost_events"] or len(report["operations"]) != 2 * ranks:
        sys.exit(f"the {sink} trace is incomplete: try again on a quieter machine")


def compare(build: Path, scratch: Path, ranks: int, size: str, rounds: int) -> bool:
    for sink in "lttng", "spool":
        record(build, sink, scratch / sink, ranks, size)
    commands: dict[str, Command] = {
        "babeltrace2 -o dummy": ["babeltrace2", "-o", "dummy", scratch / "lttng"],
        "report, LTTng": [build / "bin/ckscope", "report", scratch / "lttng"],
        "report, spool": [build / "bin/ckscope", "report", scratch / "spool"],
    }
    costs = [[measure(command) for command in commands.values()] for _ in range(rounds)]

    stored = sum(path.stat().st_size for path in (scratch / "lttng").rglob("*"))
    print(f"{ranks} ranks of {size}: {stored / 1e6:.0f} MB of trace, medians of {rounds} rounds")
    print(f"  {'':22}{'wall s':>8}{'ratio':>7}{'CPU s':>8}{'ratio':>7}{'peak MB':>9}")
    met = True
    for index, name in enumerate(commands):
        wall = statistics.median(row[index].wall for row in costs)
        cpu = statistics.median(row[index].cpu for row in costs)
        megabytes = max(row[index].megabytes for row in costs)
        wall_ratio = statistics.median(row[index].wall / row[0].wall for row in costs)
        cpu_ratio = statistics.median(row[index].cpu / row[0].cpu for row in costs)
        print(f"  {name:22}{wall:8.2f}{wall_ratio:7.2f}{cpu:8.2f}{cpu_ratio:7.2f}{megabytes:9.0f}")
        ratio = max(wall_ratio, cpu_ratio)  # with one core free, the wall time is the CPU time
        met &= index == 0 or (ratio <= RATIO_LIMIT and megabytes < MEGABYTES_LIMIT)
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[2] / "build")
    parser.add_argument("--ranks", type=int, default=8)
    parser.add_argument("--sizes", default="80G,800G", help="of one rank (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    met = True
    for size in options.sizes.split(","):
        with tempfile.TemporaryDirectory() as scratch:
            met &= compare(
                options.build.resolve(), Path(scratch), options.ranks, size, options.rounds
            )
    if not met:
        sys.exit(f"missed: at most {RATIO_LIMIT} times Babeltrace, under {MEGABYTES_LIMIT} MB")


if __name__ == "__main__":
    main()
