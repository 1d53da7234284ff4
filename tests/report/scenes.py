"""Invented traces for the report's tests. Each function returns a Trace."""

from synthetic import ACTIONS, GIB, MIB, MS, SECOND, Trace

HOST = dict(huge_pages="madvise", cpus=16, link_nominal=63 * 10**9, memory_available=100 * GIB)
BOOST = dict(state="on", threads=14, instructions="avx512", huge_pages=1)
CONTEXT = 512 * MIB
LLAMA, QWEN = "model=llama,pod=a", "model=qwen,pod=b"
GPUS = ["GPU-aaaa", "GPU-bbbb"]

# Escape sequences, a line end, a C1 control, a bidi override, quotes and a byte that is no UTF-8.
HOSTILE = '=cmd|"x"\x1b]0;t\x07\n\x9b\u202e\udcff'


def pair(**identity):
    trace = Trace()
    return trace, trace.process(634, "python3", **identity), trace.process(630, "ckpt", **identity)


def cycle(size=GIB, host=HOST, cycles=1, identity=None, **checkpoint):
    """A stock cycle. Further options go to its checkpoint."""
    trace, target, caller = pair(**(identity or {}))
    for _ in range(cycles):
        trace.operation("lock", target, caller)
        trace.operation("checkpoint", target, caller, size, host=host, **checkpoint)
        trace.operation("restore", target, caller, size, host=host)
        trace.operation("unlock", target, caller)
    return trace


def single(action="checkpoint", size=GIB, **options):
    trace, target, caller = pair()
    trace.operation(action, target, caller, size, **options)
    return trace


def edited(trace, name, **fields):
    """Changes those fields in every event of that name."""
    for process in trace.processes:
        for event in process.named(name):
            event.fields.update(fields)
    return trace


def on_host(**host):
    return single(host={**HOST, **host})


def boosted(copy_rate=30e9, **boost):
    return single(host=HOST, boost={**BOOST, **boost}, copy_rate=copy_rate, fault_rate=1e13)


def waiting_for_gpu(**options):
    def work(side):
        def copies():
            for _ in range(32):
                side.copies("memcpy_out", 2 * MIB, 7e9)
                side.process.trace.now += 5 * MS

        side.phase("copy", copies, 64 * MIB)

    return single(size=64 * MIB, work=work, **options)


def failing(result=2, **failure):
    def work(side):
        side.phase("setup", lambda: side.ioctl("RM_ALLOC", MS, subject=0x40, **failure))

    return single("restore", result=result, work=work)


def hanging():
    """Cut off inside its eleventh copy."""
    trace, target, _ = pair()
    trace.operation("checkpoint", target)
    del target.events[target.events.index(target.named("copy_end")[10]) :]
    return trace


def joined_late():
    trace, target, _ = pair()
    trace.operation("checkpoint", target, size=GIB)
    del target.events[: target.events.index(target.named("copy_begin")[10])]
    return trace


def cut_short(folder):
    """A cycle whose target could not write to its spool any more."""
    spool = cycle().write(folder) / "0-634.spool"
    spool.rename(spool.with_suffix(".cut.spool"))
    return folder


def caller_alone(result=0):
    trace = Trace()
    trace.operation("checkpoint", 634, trace.process(630), result=result)
    return trace


def unknown_conversation():
    trace = caller_alone()
    (caller,) = trace.processes
    caller.events = [event for event in caller.events if not event.name.startswith("request")]
    return trace


def tools(age_ns):
    """A new caller for each action, as with cuda-checkpoint."""
    trace = Trace()
    target = trace.process(634)
    for number, action in enumerate(ACTIONS):
        trace.operation(action, target, trace.process(700 + number, age_ns=age_ns), api=False)
    return trace


def ranks(sizes=(256 * MIB,) * 4, at_once=False, pause=0, host=None):
    trace = Trace()
    targets = [trace.process(100 + 2 * rank, "worker") for rank in range(len(sizes))]
    for action in ACTIONS:
        start = end = trace.now
        for target, size in zip(targets, sizes):
            trace.now = start if at_once else trace.now + pause
            trace.operation(action, target, size=size, host=host)
            end = max(end, trace.now)
        trace.now = end
    return trace


def strangers():
    """Two servers, each with a cycle of its own, one straight after the other."""
    trace = Trace()
    trace.cycle(trace.process(100))
    trace.cycle(trace.process(200))
    return trace


def on_gpu(uuid, size=256 * MIB, **pace):
    def work(side):
        side.emit("gpu", uuid=uuid)
        side.checkpoint(size, **pace)

    return dict(size=size, work=work)


def two_servers():
    """Llama's two ranks and Qwen's one process, all checkpointed at the same moment."""
    trace = Trace()
    start = trace.now
    for rank, uuid in enumerate(GPUS):
        trace.now = start
        target = trace.process(100 + 2 * rank, labels=LLAMA, has_rank=1, rank=4 + rank)
        trace.operation("checkpoint", target, **on_gpu(uuid))
    trace.now = start
    trace.operation("checkpoint", trace.process(200, labels=QWEN), size=256 * MIB, fault_rate=1e9)
    return trace


def sweep(sizes=(GIB // 4, GIB // 2, GIB), allocations=(1,), repeats=2, pace=None):
    """What `ckscope probe` leaves. `pace(allocations, repeat)` gives a checkpoint's options."""
    trace = Trace()
    probe = trace.process(10, "ckscope")
    probe.side().emit(
        "probe_link", card="Invented GPU", to_host=50 * 10**9, to_device=40 * 10**9
    )
    for size in sizes:
        for count in allocations:
            for repeat in range(repeats):
                target = trace.process(100 + 2 * len(trace.processes), "workload")
                run = dict(size=size, allocations=count, increments=3, repeat=repeat, ranks=1)
                probe.side().emit("probe_run", SECOND, target_pid=target.pid, **run)
                options = pace(count, repeat) if pace else {}
                trace.operation("lock", target, probe)
                trace.operation("checkpoint", target, probe, size + CONTEXT, **options)
                trace.operation("restore", target, probe, size + CONTEXT)
                trace.operation("unlock", target, probe)
    return trace


def hostile():
    def work(side):
        side.phase("setup", lambda: side.call("file", "open", MS, dict(path=HOSTILE)))
        side.emit("stack_frame", call="open", module=HOSTILE)

    trace = Trace()
    target = trace.process(634, HOSTILE, host=HOSTILE, driver=HOSTILE)
    host = dict(huge_pages=HOSTILE)
    trace.operation(
        "checkpoint", target, trace.process(630, HOSTILE), work=work, host=host, result=2
    )
    return trace


def custom_storage(handle=0x7000, mapped_bytes=8 * GIB, mapped_devices=2, result=0):
    """A checkpoint whose caller copies for a second, between calls of 50 and 100 ms."""
    trace = Trace()
    caller = trace.process(630, "saver", driver="615.71.09-replay")
    first, second = "cuCheckpointProcessCheckpoint", "cuCheckpointOperationComplete"
    mapped = dict(handle=handle, mapped_bytes=mapped_bytes, mapped_devices=mapped_devices)
    side = caller.side()
    side.emit("api_begin", function=first, target_pid=634, custom_storage=1)
    side.emit("api_end", 50 * MS, function=first, **mapped)
    trace.now += SECOND
    side = caller.side()
    side.emit("api_begin", function=second, handle=handle)
    side.emit("api_end", 100 * MS, function=second, result=result)
    return trace
