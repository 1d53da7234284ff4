"""Long spools, each of which has very many of one thing. They are made of copies of one cycle."""

import struct
from pathlib import Path
from typing import Callable, Iterator

from harness import FIXTURES
from synthetic import ACTIONS, EVENTS, GIB, MIB, SECOND, SPOOL_HEADER, Trace

SIZE = 4 * MIB
HOST = dict(memory_limit=80 * GIB, memory_used=GIB, memory_available=80 * GIB, cpus=16)
FILE_BYTES = 16 * MIB

# Each copy has its own number in place of these: pids from FRESH_PID on, and SERIAL in a text.
FRESH_PID, FRESH_PIDS = 0x7A5B3C00, 8
SERIAL = "#" * 7


def records(spool: bytes) -> Iterator[tuple[int, bytes]]:
    at = len(SPOOL_HEADER)
    while at < len(spool):
        size, event = struct.unpack_from("<HH", spool, at)
        yield event, spool[at : at + size]
        at += size


def clock_offset(record: bytes) -> bytes:
    at = struct.calcsize("<HHQQiiB")
    for name, code, _ in EVENTS["process"][1]:
        if name == "clock_offset_ns":
            break
        at = record.index(0, at) + 1 if code == "s" else at + struct.calcsize(code)
    return record[at : at + 8]


def raised(number: bytes, more: int) -> bytes:
    return ((int.from_bytes(number, "little") + more) % 2**64).to_bytes(8, "little")


def fresh_pid(copy: int, index: int = 0) -> int:
    return 1000 + copy * FRESH_PIDS + index


def repeat(spools: list[bytes], copies: int, folder: Path, pause_ns: int = 600 * SECOND) -> None:
    """A process with a fresh pid or a serial gets a file for each copy, and any other appends."""
    folder.mkdir(parents=True, exist_ok=True)
    pids = [struct.pack("<i", FRESH_PID + index) for index in range(FRESH_PIDS)]
    for number, spool in enumerate(spools):
        begins = [record for event, record in records(spool) if event == EVENTS["process"][0]]
        ops, offsets = {record[12:20] for record in begins}, set(map(clock_offset, begins))
        is_fresh = begins[0][20:24] in pids or SERIAL.encode() in begins[0]
        per_file = 1 if is_fresh else -(-FILE_BYTES // len(spool))
        for first in range(0, copies, per_file):
            with open(folder / f"{number}-{first}.spool", "wb") as file:
                file.write(SPOOL_HEADER)
                for copy in range(first, min(first + per_file, copies)):
                    body = spool[len(SPOOL_HEADER) :].replace(SERIAL.encode(), b"%07d" % copy)
                    for op in ops:
                        body = body.replace(op, raised(op, copy << 8))
                    for offset in offsets:
                        body = body.replace(offset, raised(offset, copy * pause_ns))
                    for index, pid in enumerate(pids):
                        body = body.replace(pid, struct.pack("<i", fresh_pid(copy, index)))
                    file.write(body)


def new_trace() -> Trace:
    """Its ops are bytes that occur nowhere else."""
    trace = Trace()
    trace.ops = iter(range(0x51C3_0000_9E37_7900, 1 << 63))
    return trace


def spools_of(trace: Trace) -> list[bytes]:
    return [process.encode() for process in trace.processes]


def operations(cycles: int, folder: Path) -> None:
    """One server and one caller."""
    trace = new_trace()
    trace.cycle(trace.process(100), trace.process(99, "caller"), SIZE, host=HOST)
    repeat(spools_of(trace), cycles, folder)


def files(cycles: int, folder: Path) -> None:
    """A caller with a file of its own for each operation, as with cuda-checkpoint."""
    trace = new_trace()
    server = trace.process(100)
    for index, action in enumerate(ACTIONS):
        caller = trace.process(FRESH_PID + index, "cuda-checkpoint")
        trace.operation(action, server, caller, SIZE, api=False, host=HOST)
    repeat(spools_of(trace), cycles, folder)


def servers(cycles: int, folder: Path) -> None:
    """A process with labels and a host of its own for each cycle."""
    trace = new_trace()
    server = trace.process(1, host=SERIAL, boot_id=SERIAL, labels=f"pod={SERIAL}")
    trace.cycle(server, None, SIZE, host=HOST)
    repeat(spools_of(trace), cycles, folder)


def ranks(cycles: int, folder: Path) -> None:
    """One command, which takes all the processes through their cycle at once."""
    trace, tool = new_trace(), Trace()
    side = tool.process(50, "ckscope").side()
    side.emit("transition_begin", command="suspend")
    side.emit("stage_begin", name="gpu_checkpoint")
    trace.cycle(trace.process(FRESH_PID), None, SIZE, host=HOST)
    repeat(spools_of(trace), cycles, folder, pause_ns=0)
    tool.now = trace.now
    for copy in range(cycles):
        side.emit("transition_rank", rank_pid=fresh_pid(copy))
    side.emit("transition_end", command="suspend", status="ok")
    tool.write(folder)


def marks(cycles: int, folder: Path) -> None:
    """CRIU's hooks round each half of a cycle, with a new CRIU each time."""
    trace = new_trace()
    server, hooks = trace.process(100), trace.process(50, "ckscope")
    halves = ("pre-dump", ACTIONS[:2], "post-dump"), ("pre-restore", ACTIONS[2:], "post-resume")
    for index, (first, actions, last) in enumerate(halves):
        hooks.side().emit("mark", SECOND, name=first, criu_pid=FRESH_PID + index)
        for action in actions:
            trace.operation(action, server, None, SIZE, host=HOST)
        hooks.side().emit("mark", SECOND, name=last, criu_pid=FRESH_PID + index)
    repeat(spools_of(trace), cycles, folder)


def failures(cycles: int, folder: Path) -> None:
    """With each cycle, a command that fails for a cause of its own, and events of no operation."""
    trace = new_trace()
    server, tool = trace.process(100), trace.process(50, "ckscope")
    trace.cycle(server, None, SIZE, host=HOST)
    server.side().emit("phase_begin", SECOND, phase="setup")
    tool.side().stage("check", SECOND)
    side = tool.side()
    side.emit("transition_begin", command="resume")
    side.stage("check", SECOND)
    side.emit("transition_end", command="resume", status="failed", cause=f"pid {SERIAL} is gone")
    repeat(spools_of(trace), cycles, folder)


def sweep(cycles: int, folder: Path) -> None:
    """The repeats of `ckscope probe`, at two sizes."""
    trace = new_trace()
    server, probe = trace.process(100), trace.process(99, "ckscope")
    for size in SIZE, 2 * SIZE:
        probe.side().emit("probe_run", target_pid=100, size=size, allocations=1, ranks=1)
        trace.cycle(server, probe, size, host=HOST)
    repeat(spools_of(trace), cycles // 2, folder)


def recorded(cycles: int, folder: Path) -> None:
    """A real cycle, with all its calls and stacks."""
    spools = [path.read_bytes() for path in sorted((FIXTURES / "cuda-python").glob("*.spool"))]
    repeat(spools, cycles, folder)


SHAPES: dict[str, Callable[[int, Path], None]] = {
    shape.__name__: shape
    for shape in (operations, files, servers, ranks, marks, failures, sweep, recorded)
}
