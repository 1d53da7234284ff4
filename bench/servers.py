"""The same server several times over: untraced, and under `ckscope record` with each sink."""

import contextlib
import os
from collections.abc import Iterable, Mapping

from bench.pairs import UNTRACED
from bench.session import MODEL_START_SECONDS, Session
from harness import CKSCOPE
from workloads.footprint import threads
from workloads.program import Program, perform

SINKS = ("spool", "lttng")

# The second untraced server shows how much two processes differ anyway.
NAMES = (UNTRACED, "untraced-again", *SINKS)


def start_servers(
    session: Session, command: list[object], names: Iterable[str]
) -> dict[str, Program]:
    """A sink's name makes a server traced. Each has locked itself once, which loads its sink."""
    servers = {}
    for name in names:
        record = [CKSCOPE, "record", "--sink", name, "-o", session.folder / name, "--"]
        prefix = record if name in SINKS else []
        servers[name] = session.start(name, [*prefix, *command], PYTHONHASHSEED=0)
    for server in servers.values():
        perform(server, server.ready(MODEL_START_SECONDS).pid, "lock", "unlock")
    return servers


def usable_cores() -> list[int]:
    """The last first, because the first take more interrupts."""
    return sorted(os.sched_getaffinity(0), reverse=True)


def confine(server: Program, core: int) -> None:
    for tid in threads(server.pid):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(tid, {core})


def finish_unharmed(servers: Mapping[str, Program]) -> None:
    for server in servers.values():
        server.send("damage")
    for name, server in servers.items():
        if server.receive() or server.finish() != 0:
            raise RuntimeError(f"the {name} server was harmed")
