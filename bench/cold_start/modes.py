"""The ways to dump a server and bring it back."""

import dataclasses
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from bench.cold_start.traces import describe_transition
from bench.session import Session
from harness import CKSCOPE, PRELOAD
from workloads.criu import TIMEOUT, Criu, adopt_orphans, reap
from workloads.program import BOOST_MODES, Program

STOCK = "stock"


class Restored(NamedTuple):
    answer: Any  # the server's first
    report: Any = None  # the checkpointer's own, if it gives one


class Checkpointer(Protocol):
    def dump(self, server: Program) -> None:
        ...

    def restore(self, server: Program) -> Restored:
        ...

    def close(self) -> None:
        ...


class CriuWithPlugin:
    def __init__(self, session: Session, images: Path) -> None:
        self.criu = Criu(session.replayed, images, logs=session.folder)

    def dump(self, server: Program) -> None:
        self.criu.dump(server)

    def restore(self, server: Program) -> Restored:
        self.criu.restore()
        return Restored(server.ask("answer"))

    def close(self) -> None:
        self.criu.close()


class SnapshotCommands:
    """`ckscope snapshot` and `ckscope restore`."""

    def __init__(self, session: Session, snapshot: Path) -> None:
        self.snapshot, self.answer = snapshot, session.folder / "answer.json"
        adopt_orphans(True)

    def _run(self, *words: str) -> Any:
        command = [str(CKSCOPE), *words, "--json"]
        report = json.loads(subprocess.check_output(command, timeout=TIMEOUT))
        print(f"  {describe_transition(report['transitions'][0])}", file=sys.stderr)
        return report

    def dump(self, server: Program) -> None:
        self._run("snapshot", str(server.pid), f"--to={self.snapshot}")
        reap(server)

    def restore(self, server: Program) -> Restored:
        ready = server.shell_question("answer", self.answer)
        report = self._run("restore", str(self.snapshot), f"--ready={ready}")
        return Restored(json.loads(self.answer.read_text()), report)

    def close(self) -> None:
        adopt_orphans(False)


@dataclasses.dataclass
class Mode:
    reported_as: str  # the `mode` of its operations
    checkpointer: Callable[[Session, Path], Checkpointer] = CriuWithPlugin

    def settings(self, store: Path, trace: Path | None) -> dict[str, object]:
        if self.reported_as == STOCK:
            return {}
        speed: dict[str, object] = BOOST_MODES.get(self.reported_as) or {"CKSCOPE_STORE": store}
        tracing = {"CKSCOPE_SPOOL": str(trace)} if trace else {"CKSCOPE_TRACE": "0"}
        return {"LD_PRELOAD": PRELOAD, **speed, **tracing}


# Stock is last: in a VM, memory is slower the first time it is touched, which must not flatter us.
MODES = {
    "store": Mode("store"),
    "snapshot": Mode("store", SnapshotCommands),
    "boost": Mode("boost"),
    STOCK: Mode(STOCK),
}
