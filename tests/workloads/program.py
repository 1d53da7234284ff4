"""Drives a program that reads one command a line and answers each with one line of JSON."""

import contextlib
import json
import os
import select
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

ACTIONS = ("lock", "checkpoint", "restore", "unlock")
PATIENCE = 30.0  # seconds

BOOST_MODES: dict[str, dict[str, object]] = {
    "stock": {},
    "boost": {"CKSCOPE_BOOST": 1},
    "keep": {"CKSCOPE_BOOST": 1, "CKSCOPE_BOOST_KEEP": 1},
    "sparse": {"CKSCOPE_BOOST": 1, "CKSCOPE_BOOST_SPARSE": 1},
    "keep_sparse": {"CKSCOPE_BOOST": 1, "CKSCOPE_BOOST_KEEP": 1, "CKSCOPE_BOOST_SPARSE": 1},
}


class ProgramError(Exception):
    pass


def python(module: str, *arguments: object) -> list[object]:
    """The command that runs a module below tests/, given the PYTHONPATH of `environment`."""
    return [sys.executable, "-B", "-m", module, *arguments]


def environment(extra: Mapping[str, object]) -> dict[str, str]:
    texts = {name: str(value) for name, value in extra.items()}
    return {**os.environ, "PYTHONPATH": str(Path(__file__).resolve().parent.parent), **texts}


def describe_threads(pid: int) -> str:
    """Where each thread waits: what explains a hang on a host without a debugger."""
    lines = []
    for task in Path(f"/proc/{pid}/task").glob("*"):
        with contextlib.suppress(OSError):
            facts = [(task / name).read_text().strip() for name in ("comm", "wchan", "syscall")]
            lines.append(f"{task.name} {' '.join(facts)}")
    return "\n".join(lines)


class Program:
    """
    Its first line, unasked, is {"pid": N}. It runs in a session of its own and talks through named
    pipes, so that CRIU can dump it and the conversation can go on after the restore.
    """

    def __init__(self, command: Sequence[object], env: Mapping[str, object], log: Path) -> None:
        self.log = log
        self._pid = 0
        self._pending = b""
        self._asked = "start"
        self._pipes = tempfile.TemporaryDirectory(prefix="ckscope-")
        requests, replies = Path(self._pipes.name, "in"), Path(self._pipes.name, "out")
        os.mkfifo(requests)
        os.mkfifo(replies)
        self._requests = os.open(requests, os.O_RDWR)
        self._replies = os.open(replies, os.O_RDONLY | os.O_NONBLOCK)
        # CRIU refuses a file that has grown since the dump, unless it is open for appending.
        log.unlink(missing_ok=True)
        with requests.open() as stdin, replies.open("w") as stdout, log.open("a") as stderr:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                env=environment(env),
                cwd=log.parent,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )

    def ready(self, timeout: float = PATIENCE) -> "Program":
        self._pid = self._pid or self.receive(timeout)["pid"]
        return self

    @property
    def pid(self) -> int:
        return self.ready()._pid

    def send(self, *words: object) -> None:
        self.ready()
        self._asked = " ".join(map(str, words))
        os.write(self._requests, f"{self._asked}\n".encode())

    def receive(self, timeout: float = PATIENCE) -> Any:
        while b"\n" not in self._pending:
            if not select.select([self._replies], [], [], timeout)[0]:
                raise self._error(f"no answer in {timeout:g} s")
            more = os.read(self._replies, 65536)
            if not more:
                raise self._error(f"it ended, status {self.process.wait(PATIENCE)}")
            self._pending += more
        line, self._pending = self._pending.split(b"\n", 1)
        return json.loads(line)

    def ask(self, *words: object, timeout: float = PATIENCE) -> Any:
        self.send(*words)
        return self.receive(timeout)

    def shell_question(self, question: str, answer: Path) -> str:
        """A shell command that asks in our place, and leaves the answer in that file."""
        paths = (Path(self._pipes.name, "in"), Path(self._pipes.name, "out"), answer)
        words = map(shlex.quote, (question, *map(str, paths)))
        return 'echo {} >{} && read -r line <{} && printf %s "$line" >{}'.format(*words)

    def finish(self) -> int:
        """Ends its input, which makes it leave in the ordinary way, and returns its status."""
        self._asked = "leave"
        self._end_input()
        try:
            return self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            raise self._error("still there") from None

    def close(self) -> None:
        """Lets it leave, for a moment, and then kills whatever is left of it."""
        if self._replies < 0:
            return
        self._end_input()
        while select.select([self._replies], [], [], 5)[0]:
            if not os.read(self._replies, 65536):
                break
        else:
            # Not by the pid that it told us: from another namespace, that names a stranger.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait(PATIENCE)
        os.close(self._replies)
        self._replies = -1
        self._pipes.cleanup()

    def _end_input(self) -> None:
        if self._requests >= 0:
            os.close(self._requests)
            self._requests = -1

    def _error(self, what: str) -> ProgramError:
        threads = describe_threads(self._pid or self.process.pid)
        log = self.log.read_text(errors="replace")[-3000:]
        return ProgramError(f"{self.log.stem}: '{self._asked}': {what}\n{threads}\n{log}")


def perform(caller: Program, pid: int, *actions: str, timeout: float = PATIENCE) -> list[int]:
    """Has the caller take the actions, by default a whole cycle. Returns its clock for each."""
    times = []
    for action in actions or ACTIONS:
        try:
            answer = caller.ask(action, pid, timeout=timeout)
        except ProgramError as error:
            raise ProgramError(f"{error}\nthe target:\n{describe_threads(pid)}") from None
        if answer["result"] != 0:
            raise ProgramError(f"{action} of {pid} gave {answer}")
        times.append(answer["ns"])
    return times
