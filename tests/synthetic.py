"""Writes spool files from a short description, for tests and benchmarks.

    trace = Trace()
    target, caller = trace.process(634, "python3"), trace.process(630, "cuda-checkpoint")
    trace.cycle(target, caller, size=4 * GIB)
    trace.write(folder)

`trace.now` is the clock: set it back to make ranks run at once. `Trace.operation` makes one
operation, and `Process.side().emit()` any event. `Process.events` may be edited before writing.
The figures are invented, so a process has a "-replay" driver unless it is given another.
"""

import itertools
import struct
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

MIB, GIB = 1 << 20, 1 << 30
US, MS, SECOND = 10**3, 10**6, 10**9
CHUNK = 2 * MIB
EPOCH = 1_750_000_000 * SECOND
SPOOL_HEADER = b"CKSPOOL\0" + struct.pack("<I", 1)

ACTIONS = ("lock", "checkpoint", "restore", "unlock")
STATES = {"lock": (0, 1), "checkpoint": (1, 2), "restore": (2, 1), "unlock": (1, 0)}
FORMATS = dict(FLAG="B", I32="i", U32="I", HEX32="I", I64="q", U64="Q", HEX64="Q", TEXT="s")
ORIGIN = [("op", "Q", None), ("pid", "i", None), ("tid", "i", None), ("depth", "B", None)]
DEPTHS = dict(api=1, request=1, operation=1, phase=2, ioctl=3, mapping=3, file=3, copy=3)
DEPTHS.update(transition=1, stage=2)


def read_schema():
    """Has the C preprocessor turn events.def into Python."""
    macros = [f'{kind}(name) (#name, "{code}", None),' for kind, code in FORMATS.items()] + [
        'LABEL(type, name) (#name, "I", #type),',
        "VALUE(constant, number, label) label: number,",
        "ENUM(name, values) enums[#name] = {values}",
        "EVENT(constant, id, name, fields) events[#name] = (id, [fields])",
    ]
    source = "".join(f"#define {macro}\n" for macro in macros)
    source += '#include "tracepoints/call_kinds.h"\n#include "tracepoints/events.def"\n'
    root = Path(__file__).resolve().parent.parent
    code = subprocess.check_output(["cc", "-E", "-P", f"-I{root}", "-"], input=source, text=True)
    tables = {"enums": {}, "events": {}}
    exec(code, tables)
    return tables["enums"], tables["events"]


ENUMS, EVENTS = read_schema()


@dataclass
class Event:
    name: str
    time: int
    fields: dict

    def encode(self):
        """A field that is left out is zero or empty. A label may be its text or its number."""
        number, layout = EVENTS[self.name]
        unused = dict(self.fields)
        body = b""
        for name, code, enum in ORIGIN + layout:
            value = unused.pop(name, "" if code == "s" else 0)
            if code == "s":
                body += value.encode(errors="surrogateescape") + b"\0"
            else:
                label = enum and isinstance(value, str)
                body += struct.pack("<" + code, ENUMS[enum][value] if label else value)
        assert not unused, f"{self.name} has no field {list(unused)}"
        return struct.pack("<HHQ", 12 + len(body), number, self.time) + body


@dataclass
class Process:
    trace: "Trace"
    pid: int
    identity: dict
    events: list = field(default_factory=list)
    sequence: int = 0

    def side(self, **identity):
        """Starts a new `op` with its `process` event."""
        side = Side(self, next(self.trace.ops))
        side.emit("process", **{"sequence": self.sequence, **self.identity, **identity})
        self.sequence += 1
        return side

    def named(self, name):
        return [event for event in self.events if event.name == name]

    def encode(self):
        return SPOOL_HEADER + b"".join(event.encode() for event in self.events)


@dataclass
class Side:
    process: Process
    op: int

    def emit(self, name, after=0, /, **fields):
        """Moves the clock on by `after` nanoseconds, and then adds the event."""
        process, trace = self.process, self.process.trace
        trace.now += after
        depth = DEPTHS.get(name.removesuffix("_begin").removesuffix("_end"), 0)
        origin = dict(op=self.op, pid=process.pid, tid=process.pid + 1, depth=depth)
        monotonic = trace.now + EPOCH - process.identity["clock_offset_ns"]
        process.events.append(Event(name, monotonic, {**origin, **fields}))

    def call(self, family, call, ns, begin=None, end=None, **both):
        self.emit(f"{family}_begin", US, call=call, **both, **(begin or {}))
        self.emit(f"{family}_end", ns, call=call, **both, **(end or {}))

    def ioctl(self, call, ns, subject=0, **end):
        self.call("ioctl", call, ns, dict(fd=10, subject=subject), dict(decoded=1, **end))

    def staging(self, call, ns, size, error=0):
        self.call("mapping", call, ns, dict(bytes=size, fd=-1, staging=1), dict(error=error))

    def copies(self, call, size, rate, **both):
        for offset in range(0, size, CHUNK):
            length = min(CHUNK, size - offset)
            ns = int(length / rate * SECOND)
            self.call("copy", call, ns, dict(offset=offset), dict(bytes=length), **both)

    def phase(self, phase, work, size=0, busy="user_ns", **usage):
        """`work` emits the phase's calls. Its thread is on the CPU throughout."""
        self.emit("phase_begin", phase=phase)
        start = self.process.trace.now
        work()
        usage = {busy: self.process.trace.now - start, **usage}
        self.emit("phase_end", US, phase=phase, bytes=size, **usage)

    def stage(self, name, work, size=0):
        """`work` is the stage's time, or a function that makes its operations."""
        self.emit("stage_begin", US, name=name)
        if callable(work):
            work()
        self.emit("stage_end", US if callable(work) else work, name=name, bytes=size)

    def checkpoint(self, size, copy_rate=6.7e9, fault_rate=3e9):
        memory = dict(client=0xC1D00027, handle=0x5C000001)
        ns = int(size / fault_rate * SECOND)
        faults = dict(busy="system_ns", minor_faults=size // 4096)
        self.phase("allocate", lambda: self.staging("mmap", ns, size), size, **faults)
        self.phase("setup", lambda: self.ioctl("RM_CONTROL", 9 * MS, subject=0x20800110))
        self.phase("copy", lambda: self.copies("memcpy_out", size, copy_rate), size)
        self.phase("teardown", lambda: self.ioctl("RM_FREE", 59 * MS, **memory), busy="system_ns")

    def restore(self, size, copy_rate=7.5e9, free_rate=30e9):
        memory = dict(client=0xC1D00027, handle=0x5C000001, subject=0x40, bytes=size)
        ns = int(size / free_rate * SECOND)
        self.phase("setup", lambda: self.ioctl("RM_ALLOC", 53 * MS, **memory), busy="system_ns")
        self.phase("copy", lambda: self.copies("memcpy_in", size, copy_rate), size)
        self.phase("rebuild", lambda: self.ioctl("RM_CONTROL", 4 * MS, subject=0x20800110))
        self.phase("free", lambda: self.staging("munmap", ns, size), size, busy="system_ns")
        self.phase("rebuild", lambda: self.ioctl("RM_CONTROL", 59 * MS, subject=0x20800110))

    def lock(self, size, wait_ns=MS):
        self.emit("phase_begin", phase="drain")
        self.emit("phase_end", wait_ns, phase="drain")

    def unlock(self, size):
        self.emit("phase_begin", phase="setup")
        self.emit("phase_end", MS, phase="setup")


class Trace:
    def __init__(self):
        self.now = 1000 * SECOND
        self.processes = []
        self.ops = itertools.count(0x1000)
        self.channels = itertools.count(5000)

    def process(self, pid, command="server", **identity):
        """`identity` overrides fields of the `process` event."""
        usual = dict(format=1, command=command, pid_ns=4026531836, host="node", boot_id="boot-1")
        usual.update(clock_offset_ns=EPOCH, driver="580.178.04-replay", tracer="1.0.0")
        self.processes.append(Process(self, pid, {**usual, **identity}))
        return self.processes[-1]

    def operation(self, action, target, caller=None, size=64 * MIB, **options):
        """One operation. `target` may be a bare pid, which is then not traced.

        Options: `api=False` for a caller that uses no public function; `target_pid`, if the caller
        knows the target by another; `toggle`; `result`; `host` and `boost`, the fields of those
        events, and `store`, a list of such; `work`, a function of the Side that replaces the usual
        phases. Any others go to the Side's method for the action.
        """
        traced = isinstance(target, Process)
        pid = options.pop("target_pid", target.pid if traced else target)
        api = options.pop("api", True) and dict(function=ACTIONS.index(action))
        before, after = STATES[action]
        begin = dict(action=action, state=before, channel=next(self.channels))
        begin.update(toggle=options.pop("toggle", 0))
        end = dict(action=action, result=options.pop("result", 0))
        end.update(state=before if end["result"] else after)

        self.now += MS
        asking = caller and caller.side()
        depth = 2 if api else 1
        if asking and api:
            asking.emit("api_begin", US, target_pid=pid, **api)
        if asking:
            asking.emit("request_begin", 50 * US, depth=depth, target_pid=pid, **begin)
        self.now += 20 * US if traced else 100 * MS
        if traced:
            self.serve(target.side(), begin, end, size, **options)
        if asking:
            asking.emit("request_end", 20 * US, depth=depth, answered=1, **end)
        if asking and api:
            asking.emit("api_end", 10 * US, result=end["result"], value=-1, **api)

    @staticmethod
    def serve(side, begin, end, size, host=None, boost=None, store=(), work=None, **pace):
        copies = begin["action"] in ("checkpoint", "restore") and not end["result"]
        if host:
            unknown = {name: -1 for name, code, _ in EVENTS["host_state"][1] if code != "s"}
            side.emit("host_state", **{**unknown, **host})
        side.emit("operation_begin", US, **begin)
        if work:
            work(side)
        else:
            getattr(side, begin["action"])(size, **pace)
        if boost:
            side.emit("boost", **boost)
        for file in store:
            side.emit("store", **file)
        side.emit("operation_end", US, bytes=size if copies else 0, throttled_ns=-1, **end)

    def cycle(self, target, caller=None, size=64 * MIB, **options):
        for action in ACTIONS:
            self.operation(action, target, caller, size, **options)

    def mark(self, name, after=0, identity=None, **fields):
        """From a short process of its own, as `ckscope mark` makes it."""
        self.now += after
        process = self.process(9000 + len(self.processes), "ckscope", **(identity or {}))
        process.side().emit("mark", name=name, **fields)

    def write(self, folder):
        """Writes a file for each process, named NUMBER-PID.spool, and returns the folder."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for number, process in enumerate(self.processes):
            (folder / f"{number}-{process.pid}.spool").write_bytes(process.encode())
        return folder
