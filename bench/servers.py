"""The same server several times over: untraced, and under `ckscope record` with each sink."""

from collections.abc import Iterable

from bench.session import MODEL_START_SECONDS, Session
from harness import CKSCOPE
from workloads.program import Program, perform

SINKS = ("spool", "lttng")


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
