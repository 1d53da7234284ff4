"""Invented traces of the store. Each function returns a Trace."""

from report.scenes import BOOST, HOST, pair, single
from synthetic import EPOCH, GIB, MS, SECOND

PATH = "/store/ckscope-634-1.store"
QUICK = dict(checkpoint=dict(fault_rate=1e13), restore=dict(free_rate=1e13))


def file(action="checkpoint", size=GIB, **fields):
    moved = {"written_bytes" if action == "checkpoint" else "read_bytes": size}
    return {**dict(path=PATH, state="stored", access="mapped", bytes=size), **moved, **fields}


def options(action, size=GIB, copy_rate=30e9, host=None, **fields):
    """Those of Trace.operation for one that uses the store."""
    store = [file(action, size, **fields)]
    host = {**HOST, **(host or {})}
    return dict(host=host, boost=BOOST, store=store, copy_rate=copy_rate, **QUICK[action])


def stored(action="checkpoint", **fields):
    return single(action, **options(action, **fields))


def on_disk(action="checkpoint", **fields):
    return stored(action, **{**dict(access="direct", copy_rate=2e9, wait_ns=450 * MS), **fields})


def with_zeros(zeros=6 * GIB, **fields):
    return single(
        "restore", size=8 * GIB, **options("restore", 8 * GIB, zero_bytes=zeros, **fields)
    )


def syncing():
    """The page cache takes the copy at once, and closing the file waits for the disk."""

    def work(side):
        side.phase("copy", lambda: side.copies("memcpy_out", GIB, 50e9), GIB)
        side.phase("teardown", lambda: side.call("file", "store_close", SECOND))

    return single(host=HOST, work=work, store=[file(access="buffered", close_ns=SECOND)])


def in_memory(problem="no_room", error=28, **fields):
    fields = dict(written_bytes=0, memory_bytes=GIB, **fields)
    return stored(state="memory", problem=problem, error=error, **fields)


def refusal(problem="missing", error=2):
    def work(side):
        side.call("file", "store_open", MS, end=dict(error=error))

    store = file("restore", state="refused", problem=problem, error=error, read_bytes=0, access=0)
    return dict(result=301, work=work, store=[store])


def refused(*cause):
    return single("restore", **refusal(*cause))


def ended(problem="damaged_data"):
    trace, target, _ = pair()
    trace.operation("restore", target, size=GIB, **options("restore", problem=problem))
    del target.events[-1]
    return trace


def lost():
    return single(result=304, **options("checkpoint", state="memory", problem="lost"))


def under_criu(jump=SECOND, **checkpoint):
    """Without marks: only the restored process's time namespace tells."""
    trace, target, _ = pair()
    trace.operation("checkpoint", target, size=GIB, host=HOST, **checkpoint)
    trace.now += SECOND
    target.identity["clock_offset_ns"] = EPOCH + jump
    trace.operation("restore", target, size=GIB, host=HOST, store=checkpoint.get("store", ()))
    return trace
