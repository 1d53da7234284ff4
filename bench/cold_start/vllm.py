"""An unmodified server: an ordinary start, beside a restore by stock CRIU and one by ckscope."""

import argparse
import json
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import ContextManager, NamedTuple

from bench.cold_start import direct_io
from bench.cold_start.modes import STOCK
from bench.cold_start.restart import each_file, room_taken, write_out
from bench.cold_start.traces import describe_transition
from bench.session import Session, print_head
from harness import CKSCOPE, PRELOAD
from workloads import folders
from workloads.container import Container
from workloads.criu import Criu
from workloads.inference import RESTORE_SECONDS, Inference, preloaded

# What such a server needs of CRIU without ckscope. It then restores once, and only where it was.
BY_HAND = ("--tcp-established", "--network-lock=skip", "--link-remap", "--file-locks")
SETTLING_SECONDS = 2  # the driver scrubs what the last server freed, which a new node is spared
METHOD = (
    "Each time runs from the command to a completion of one token, and the text of 16 is checked"
    " after each restore. A start has warm caches, if the server has run on this host before. Each"
    " of ckscope's restores is in a fresh container."
)


class Result(NamedTuple):
    start_s: float
    dump_s: float
    token_s: Sequence[float]
    stored_bytes: int


class Trial:
    def __init__(self, session: Session, options: argparse.Namespace, folder: Path) -> None:
        self.session, self.options, self.folder = session, options, folder
        self.server, self.saved = Inference(options.server, options.model), folder / "saved"
        self.text = ""

    def start(self, container: Container, env: dict[str, object]) -> tuple[int, float]:
        began = time.monotonic()
        pid = self.server.start(container, env)
        self.server.first_answer(container, lambda: container.is_running(pid), tokens=1)
        took = time.monotonic() - began
        self.text = self.server.ask(container)
        return pid, took

    def timed_dump(self, dump: Callable[[], None]) -> float:
        began = time.monotonic()
        dump()
        write_out(each_file(self.saved))
        return time.monotonic() - began

    def first_token(self, container: Container, restore: Callable[[], object]) -> float:
        write_out(each_file(self.saved))
        time.sleep(0 if self.session.replayed else SETTLING_SECONDS)
        with ThreadPoolExecutor(1) as pool:
            began = time.monotonic()
            command = pool.submit(restore)

            def may_come() -> bool:
                return not command.done() or not command.exception()

            try:
                self.server.first_answer(container, may_come, 1, RESTORE_SECONDS)
                took = time.monotonic() - began
            finally:
                command.result()
        if self.server.ask(container) != self.text:
            raise RuntimeError("the text is not the one from before the dump")
        return took

    def ckscope(self, container: Container, *words: object) -> None:
        forced = ["--force"] if self.options.force and words[0] == "snapshot" else []
        report = json.loads(container.run(CKSCOPE, *words, *forced, "--json").stdout)
        print(f"  {describe_transition(report['transitions'][0])}", file=sys.stderr)

    def ours(self) -> Result:
        with Container(self.folder) as first:
            pid, start_s = self.start(first, preloaded(self.folder))
            dump_s = self.timed_dump(
                lambda: self.ckscope(first, "snapshot", pid, "--to", self.saved)
            )
        token_s = []
        for _ in range(self.options.repeat or 3):
            with Container(self.folder) as fresh:
                token_s.append(
                    self.first_token(fresh, lambda: self.ckscope(fresh, "restore", self.saved))
                )
        shutil.copytree(self.folder / "spool", self.session.folder / "trace")
        return Result(start_s, dump_s, token_s, room_taken(each_file(self.saved)))

    def stock(self) -> Result:
        """The preload is there only to deny the server io_uring."""
        env = {"LD_PRELOAD": PRELOAD, "CKSCOPE_TRACE": 0, "CKSCOPE_IO_URING": 0}
        with Container(self.folder) as container:
            criu = Criu(self.session.replayed, self.saved, self.folder, container.command())
            pid, start_s = self.start(container, env)
            self.saved.mkdir()
            dump_s = self.timed_dump(lambda: criu.dump_pid(pid, *BY_HAND))
            token_s = self.first_token(container, lambda: criu.restore(*BY_HAND))
        return Result(start_s, dump_s, [token_s], room_taken(each_file(self.saved)))


def folder_for(options: argparse.Namespace, mebibytes: int) -> ContextManager[Path]:
    if options.folder:
        return folders.folder_below(options.folder, mebibytes << 20)
    return folders.tmpfs_folder(mebibytes << 20)


def against_a_start(session: Session, options: argparse.Namespace, mebibytes: int) -> None:
    if not options.server or not options.model:
        raise OSError("this case needs --server and --model")
    print_head(
        f"`{options.model}`. {METHOD}",
        *("mode", "start s", "dump s", "saved GB", "first token s", "runs", "start over that"),
    )
    for mode in options.modes or ("snapshot", STOCK):
        with session.attempt(mode), session.part(mode), folder_for(options, mebibytes) as folder:
            trial = Trial(session, options, folder)
            result = trial.stock() if mode == STOCK else trial.ours()
            token_s = statistics.median(result.token_s)
            figures = result.start_s, result.dump_s, result.stored_bytes / 1e9, token_s
            runs = ", ".join(f"{each:.2f}" for each in result.token_s)
            cells = (f"{figure:.2f}" for figure in figures)
            session.print_row(mode, *cells, runs, f"**{result.start_s / token_s:.1f}**")
            if folders.file_system(folder) != "tmpfs":
                direct_io.print_share(folder, result.stored_bytes, token_s)
