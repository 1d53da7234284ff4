"""
What CKSCOPE_DETAIL=summary writes, and what it adds to a boosted and to a stock cycle.

    python3 -m bench.summary [size] [boosted] [stock] [--seconds 110]

A pair is a cycle of an untraced server and one of its traced twin. There are several such twins,
since processes differ, and who goes first alternates. Stock servers cycle at once, each on a core
of its own; boosted ones want every core, and take turns. Pairs are added until the time is
about up.

The default sizes give more pairs than 32 GiB would. They are the harder case: a summary has nearly
as many events at any size. The caller's clock sees every cost, but also the host's noise; the
tracer's self-timed cost is sharp, but leaves out its hooks.
"""

import dataclasses
import functools
import itertools
import statistics
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from bench import session as common
from bench.cycle_wall import run_turn
from bench.pairs import UNTRACED, added_cells, print_pairs, shift
from bench.servers import finish_unharmed
from bench.session import Session, print_head, probe_caller
from harness import PRELOAD
from workloads.program import ACTIONS, BOOST_MODES, Program, perform, python
from workloads.summary import spool_bytes

SUMMARY = "summary"
REHEARSAL_MEBIBYTES = 16
FEWEST_FOR_AN_INTERVAL = 6
PLACES = 2
SELF_TIMED = "the tracer's self-timed cost (95% interval)"
FIRST_ACTIONS = ("lock", "unlock")


@dataclasses.dataclass
class Plan:
    mebibytes: int
    twins: int
    seconds: float


def traced(session: Session, detail: str, spool: str) -> dict[str, object]:
    folder = session.folder / spool
    return {"LD_PRELOAD": PRELOAD, "CKSCOPE_SPOOL": folder, "CKSCOPE_DETAIL": detail}


def checked_operations(session: Session, spool: str, detail: str, mode: str) -> list[Any]:
    """A tracer or a boost that had stepped aside would look cheap."""
    operations: list[Any] = session.report(spool)["operations"]
    found = {(each["detail"], each["mode"]) for each in operations if each["bytes"]}
    if found != {(detail, mode)}:
        raise RuntimeError(f"the trace {spool} has {found}, and not {detail} detail and {mode}")
    return operations


def cycles_of(operations: Sequence[Any]) -> list[Sequence[Any]]:
    return [operations[at : at + len(ACTIONS)] for at in range(0, len(operations), len(ACTIONS))]


def cycle_ns(cycle: Sequence[Any]) -> int:
    return sum(operation["duration_ns"] for operation in cycle)


def tracer_ns(cycle: Sequence[Any]) -> int:
    """By the trace's own account, which leaves out the hooks round the events and the copies."""
    before = sum(operation["tracer_startup_ns"] for operation in cycle)
    inside = sum(phase["usage"]["tracer_ns"] for each in cycle for phase in each["phases"])
    return int(before + inside)


def describe_tracer_cost(cycles: Sequence[Sequence[Any]]) -> str:
    share, interval = shift([tracer_ns(cycle) / cycle_ns(cycle) for cycle in cycles])
    ends = " to ".join(f"{end:.3%}" for end in interval or ()) or "too few cycles"
    return f"{statistics.median(map(tracer_ns, cycles)) / 1e6:.1f} ms, {share:.3%} ({ends})"


def measure_size(session: Session, plan: Plan) -> None:
    caption = f"The spool of a boosted cycle of {plan.mebibytes} MiB, both ends."
    columns = ("detail", "cycles", "bytes each", "times less", "median ms", SELF_TIMED)
    print_head(f"{session.describe_gpu()} {caption}", *columns)
    written = {}
    for detail, repeat in (("full", 1), (SUMMARY, FEWEST_FOR_AN_INTERVAL)):
        env = {**traced(session, detail, detail), **BOOST_MODES["boost"]}
        probe_caller(session, [f"--size={plan.mebibytes}M", f"--repeat={repeat}"], env)
        written[detail] = spool_bytes(session.folder / detail) // repeat
        cycles = cycles_of(checked_operations(session, detail, detail, "boost"))
        session.print_row(
            detail,
            len(cycles),
            written[detail],
            f"{written['full'] / written[detail]:.1f}",
            f"{statistics.median(map(cycle_ns, cycles)) / 1e6:.0f}",
            describe_tracer_cost(cycles),
        )


def start_twins(session: Session, mode: str, plan: Plan) -> dict[str, Program]:
    """Boost needs the preload, so there the untraced twin has it too."""
    untraced = {"LD_PRELOAD": PRELOAD, "CKSCOPE_TRACE": 0} if BOOST_MODES[mode] else {}
    command = python("workloads.memory_server", plan.mebibytes)
    servers = {}
    for twin, kind in itertools.product(range(plan.twins), (UNTRACED, SUMMARY)):
        name = f"{kind}-{twin}"
        env = traced(session, SUMMARY, name) if kind == SUMMARY else untraced
        servers[name] = session.start(name, command, **env, **BOOST_MODES[mode])
    for server in servers.values():
        perform(server, server.ready(common.PROBE_SECONDS).pid, *FIRST_ACTIONS)
    return servers


def cycle_all(mode: str, servers: Mapping[str, Program], turn: Sequence[str]) -> dict[str, int]:
    if mode == "stock":
        return {name: cycle.ns for name, cycle in run_turn(servers, turn, len(turn)).items()}
    return {name: sum(perform(servers[name], servers[name].pid)) for name in turn}


def print_tracer_cost(session: Session, mode: str, plan: Plan) -> None:
    cycles = []
    for twin in range(plan.twins):
        operations = checked_operations(session, f"{SUMMARY}-{twin}", SUMMARY, mode)
        cycles += cycles_of(operations[len(FIRST_ACTIONS) :])
    print(f"\nIn those cycles, {SELF_TIMED}: {describe_tracer_cost(cycles)}.", flush=True)


def measure_cycles(mode: str, session: Session, plan: Plan) -> None:
    start = time.monotonic()
    gpu = session.describe_gpu()
    servers = start_twins(session, mode, plan)
    # Checking every byte takes about as long as filling them did.
    deadline = start + plan.seconds - (time.monotonic() - start)

    samples: dict[str, list[int]] = {UNTRACED: [], SUMMARY: []}
    while True:
        # Both orders, so that each kind has had every place, and so every core, equally often.
        round_start = time.monotonic()
        for turn in list(servers), list(reversed(servers)):
            cycles = cycle_all(mode, servers, turn)
            for kind, times in samples.items():
                times += [cycles[f"{kind}-{twin}"] for twin in range(plan.twins)]
        _ms, added, interval = added_cells(samples[UNTRACED], samples[SUMMARY], PLACES)
        print(f"{mode}, {len(samples[SUMMARY])} pairs: {added} ({interval})", file=sys.stderr)
        if (time.monotonic() - round_start) / 2 > deadline - time.monotonic():
            break

    caption = f"{gpu} A {mode} cycle of {plan.mebibytes} MiB, on the caller's clock."
    print_pairs(caption, samples, PLACES)
    print_tracer_cost(session, mode, plan)
    finish_unharmed(servers)


# With the default size and number of twins, which fit a card of 80 GB.
CASES: dict[str, tuple[Callable[[Session, Plan], None], int, int]] = {
    "size": (measure_size, 32768, 0),
    "boosted": (functools.partial(measure_cycles, "boost"), 8192, 3),
    "stock": (functools.partial(measure_cycles, "stock"), 4096, 4),
}


def main() -> int:
    parser = common.parser(__doc__, CASES)
    parser.add_argument("--seconds", type=common.positive, default=110, help="for all the cases")
    parser.add_argument("--mebibytes", type=common.positive, help="default 32768, 8192 and 4096")
    parser.add_argument("--twins", type=common.positive, help="default 3 boosted and 4 stock")
    options = parser.parse_args()
    names = common.chosen(parser, options.cases, CASES)
    deadline = time.monotonic() + options.seconds
    session = Session(options)

    def run(name: str) -> None:
        measure, mebibytes, twins = CASES[name]
        size = REHEARSAL_MEBIBYTES if session.replayed else options.mebibytes or mebibytes
        seconds = (deadline - time.monotonic()) / len(names[names.index(name) :])
        measure(session, Plan(size, options.twins or twins, seconds))

    return session.run({name: functools.partial(run, name) for name in names})


if __name__ == "__main__":
    sys.exit(main())
