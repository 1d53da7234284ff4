"""`ckscope run` beside an ordinary start and a plain `restore`. The server starts twice in all."""

import argparse
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from bench.pairs import shift
from bench.session import Session, print_head
from harness import CKSCOPE
from workloads import folders
from workloads.container import Container
from workloads.inference import RESTORE_SECONDS, Inference
from workloads.program import environment
from workloads.running import Pods, Run

SETTLING_SECONDS = 2  # the driver scrubs what the last server freed, which a new node is spared
TOKENS = 16  # many short turns, since the host drifts
METHOD = (
    "Each start is in a fresh container. A first start runs until it is announced, and an ordinary"
    " one to the same completion that warms that one up; the ordinary one comes first, and so fills"
    " any cache that is cold. `run` and `restore` take turns on one snapshot, each timed from the"
    " command to its first token, and the text of 16 is checked after each."
)


def has_room_for_another(session: Session) -> bool:
    if session.replayed:
        return True
    query = ["nvidia-smi", "--query-gpu=memory.used,memory.total", "--format=csv,noheader,nounits"]
    try:
        used, total = map(float, subprocess.check_output(query).splitlines()[0].split(b","))
    except (OSError, ValueError, subprocess.CalledProcessError):
        return False
    return used < 0.4 * total


class Trial:
    def __init__(self, session: Session, options: argparse.Namespace, folder: Path) -> None:
        self.session, self.folder, self.turns = session, folder, options.turns
        self.server = Inference(options.server, options.model)
        self.pods, self.text = Pods(self.server, folder), ""

    def rate(self, pod: Container) -> float:
        """Two starts can differ in their text, and so in where it ends."""
        began = time.monotonic()
        answer = self.server.complete(pod, TOKENS)
        tokens: int = answer.get("usage", {}).get("completion_tokens", TOKENS)
        return tokens / (time.monotonic() - began)

    def rates(self, *pods: Container) -> list[list[float]]:
        """
        They take turns, after one completion each that does not count. Both get the same core,
        since the cores of a shared host differ by far more than the servers do.
        """
        core = max(os.sched_getaffinity(0))
        for pod in pods:
            pod.run(
                "sh", "-c", f"cd /proc; for pid in [0-9]*; do taskset -acp {core} $pid; done; :"
            )
        turns = [[self.rate(pod) for pod in pods] for _ in range(self.turns + 1)]
        return [list(rates) for rates in zip(*turns[1:])]

    def first_token(self, pod: Container, began: float, may_come: Callable[[], bool]) -> float:
        self.server.first_answer(pod, may_come, 1, RESTORE_SECONDS)
        took = time.monotonic() - began
        if self.server.ask(pod) != self.text:
            raise RuntimeError("the text is not the one of the first start")
        return took

    def by_run(self, pod: Container, number: int) -> float:
        run = Run(self.folder, f"again-{number}", self.pods.arguments(), {}, pod.command())
        took = self.first_token(
            pod, run.began, lambda: not run.falls_back(0) and not run.process.poll()
        )
        if run.wait() != "restored":
            raise RuntimeError(f"it was not restored: {run.said}")
        return took

    def by_restore(self, pod: Container, number: int) -> float:
        [snapshot] = self.pods.snapshots.glob("*/snapshot")
        pod.run("sh", "-c", "echo 30000 >/proc/sys/kernel/ns_last_pid")
        with (self.folder / f"restore-{number}.log").open("w") as log:
            began = time.monotonic()
            restore = subprocess.Popen(
                pod.command(CKSCOPE, "restore", snapshot),
                env=environment({"XDG_CACHE_HOME": self.pods.snapshots / "cache"}),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        took = self.first_token(pod, began, lambda: not restore.poll())
        restore.wait()
        return took

    def fresh(self, start: Callable[[Container, int], float], number: int) -> float:
        with Container(self.folder) as pod:
            time.sleep(0 if self.session.replayed else SETTLING_SECONDS)
            return start(pod, number)

    def print_row(self, name: str, base: Sequence[float], ours: Sequence[float], gap: str) -> None:
        cells = (", ".join(f"{each:.2f}" for each in times) for times in (base, ours))
        self.session.print_row(name, *cells, f"**{gap}**")

    def compare_with_ordinary(self) -> None:
        with Container(self.folder) as plain:
            began = time.monotonic()
            pid = self.server.start(plain, {})
            self.server.first_answer(plain, lambda: plain.is_running(pid))
            ordinary_s = time.monotonic() - began
            is_beside = has_room_for_another(self.session)
            if not is_beside:
                [alone] = self.rates(plain)
                plain.close()
                time.sleep(SETTLING_SECONDS)
            with self.pods.start("first") as (pod, first_s):
                self.print_row("start, s", [ordinary_s], [first_s], f"x {first_s / ordinary_s:.2f}")
                self.text = self.server.ask(pod)
                base, ours = self.rates(plain, pod) if is_beside else (alone, *self.rates(pod))
                self.print_rates(base, ours, is_beside)

    def print_rates(self, base: Sequence[float], ours: Sequence[float], is_beside: bool) -> None:
        share, interval = shift([after / before - 1 for before, after in zip(base, ours)])
        ends = " to ".join(f"{end:+.1%}" for end in interval or ())
        title = f"tokens a second, {'in turns' if is_beside else 'one server after the other'}"
        medians = ([statistics.median(rates)] for rates in (base, ours))
        self.print_row(title, next(medians), next(medians), f"{share:+.1%} ({ends})")

    def compare_with_restore(self, repeat: int) -> None:
        ours, base = [], []
        for number in range(repeat):
            ours.append(self.fresh(self.by_run, number))
            with self.session.attempt("restore"):
                base.append(self.fresh(self.by_restore, number))
        added = statistics.median(ours) - statistics.median(base) if base else float("nan")
        self.print_row("first token, s", base, ours, f"{added:+.3f} s")


def against_restore(session: Session, options: argparse.Namespace, mebibytes: int) -> None:
    if not options.server or not options.model:
        raise OSError("this case needs --server and --model")
    room = mebibytes << 20
    place = (
        folders.folder_below(options.folder, room) if options.folder else folders.tmpfs_folder(room)
    )
    print_head(f"`{options.model}`. {METHOD}", "", "ordinary, or `restore`", "`run`", "difference")
    with place as folder:
        trial = Trial(session, options, folder)
        try:
            trial.compare_with_ordinary()
            trial.compare_with_restore(options.repeat or 5)
        finally:
            trial.pods.keep_evidence(session.folder)
