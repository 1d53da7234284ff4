"""What the benchmarks share: the machine, the order of runs, and the way results are printed."""

import argparse
import contextlib
import ctypes
import json
import os
import statistics
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from harness import CKSCOPE, PRIVATE, REPLAY
from workloads import driver
from workloads.program import Program, environment, python

Sample = TypeVar("Sample")

MODEL_START_SECONDS = 180
PROBE_SECONDS = 300


def parser(description: str | None, cases: Iterable[str]) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    made.add_argument("cases", nargs="*", metavar="CASE", help=f"{', '.join(cases)}; default all")
    made.add_argument("--keep", type=Path, metavar="DIR", help="keep logs and traces below DIR")
    made.add_argument(
        "--rehearse", action="store_true", help="try the benchmark itself, on the stand-in driver"
    )
    return made


class Session:
    """Starts programs, ends them after each case, and carries on when a case fails."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.replayed: bool = options.rehearse
        self._keep: Path | None = options.keep
        self._programs = contextlib.ExitStack()
        self._failed: list[str] = []
        self.folder = self._keep or Path()
        if self.replayed:
            os.environ["LD_LIBRARY_PATH"] = str(REPLAY)

    def describe_gpu(self) -> str:
        """Every figure that depends on the driver stands under this line."""
        if self.replayed:
            return (
                "**REPLAYED on the stand-in driver, at small sizes: these figures mean nothing.**"
            )
        try:
            version = driver.hold_gpu().rpartition(".so.")[2]
        except OSError as error:
            sys.exit(f"bench: no GPU to measure ({error}); --rehearse tries the benchmark itself")
        card = ctypes.create_string_buffer(256)
        driver.call("cuDeviceGetName", card, len(card), 0)
        return f"{card.value.decode()}, driver {version}, {len(os.sched_getaffinity(0))} cores."

    def start(self, name: str, command: Sequence[object], **env: object) -> Program:
        program = Program(command, env, self.folder / f"{name}.log")
        self._programs.callback(program.close)
        return program

    def model_command(self) -> list[object]:
        return python("gpu.model_server", "cpu" if self.replayed else "cuda")

    def report(self, trace: str) -> Any:
        return json.loads(
            subprocess.check_output([CKSCOPE, "report", self.folder / trace, "--json"])
        )

    def run(self, cases: Mapping[str, Callable[[], None]]) -> int:
        """Returns the exit status."""
        if self._keep:
            self._keep.mkdir(parents=True, exist_ok=True)
        for name, case in cases.items():
            with self.attempt(name), self.part(name):
                case()
        if self._failed:
            print(f"bench: failed: {', '.join(self._failed)}", file=sys.stderr)
        return int(bool(self._failed))

    @contextlib.contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """A failure is printed, and counts for the exit status."""
        try:
            yield
        except Exception:
            traceback.print_exc()
            self._failed.append(name)

    def print_row(self, title: object, *cells: object) -> None:
        print_row(f"replayed: {title}" if self.replayed else title, *cells)

    @contextlib.contextmanager
    def part(self, name: str) -> Iterator[None]:
        """Has a folder of its own, below that of the part around it, and ends its programs."""
        outer = self.folder, self._programs
        try:
            with contextlib.ExitStack() as self._programs:
                if self._keep:
                    folder = tempfile.mkdtemp(prefix=f"{name}-", dir=self.folder)
                else:
                    folder = self._programs.enter_context(tempfile.TemporaryDirectory())
                self.folder = Path(folder).resolve()
                yield
        finally:
            self.folder, self._programs = outer


def probe_caller(
    session: Session, flags: Sequence[str], env: Mapping[str, object], prefix: Sequence[str] = ()
) -> list[Any]:
    """Returns its journal. It fails unless every byte is intact after each cycle."""
    replay = ["--replay"] if session.replayed else []
    command = [*prefix, str(PRIVATE / "probe-caller"), "--json", *replay, *flags]
    done = subprocess.run(
        command, env=environment(env), capture_output=True, text=True, timeout=PROBE_SECONDS
    )
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(command)}: {done.stderr}")
    return [json.loads(line) for line in done.stdout.splitlines()]


def chosen(parser: argparse.ArgumentParser, names: list[str], known: Iterable[str]) -> list[str]:
    for name in set(names).difference(known):
        parser.error(f"no case '{name}'; there are {', '.join(known)}")
    return names or list(known)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def turns(names: Sequence[str], count: int) -> Iterator[list[str]]:
    """Each starts one further on, so that neither drift nor going first favours any name."""
    for turn in range(count):
        first = turn % len(names)
        yield [*names[first:], *names[:first]]


def interleave(runs: Mapping[str, Callable[[], Sample]], rounds: int) -> dict[str, list[Sample]]:
    samples: dict[str, list[Sample]] = {name: [] for name in runs}
    for turn in turns(list(runs), rounds):
        for name in turn:
            samples[name].append(runs[name]())
    return samples


def medians(samples: Sequence[Sequence[float]]) -> list[float]:
    return [statistics.median(column) for column in zip(*samples)]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_head(caption: str, *columns: str) -> None:
    print(f"\n{caption}\n")
    print_row(*columns)
    print("|" + "---|" * len(columns), flush=True)
