"""
Stock against boosted checkpoint + restore, in turn, as a Markdown table. Every cycle is verified.

    python3 -m bench.boost [CASE...] [--repeat N]
"""

import argparse
import dataclasses
import functools
import os
import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from bench import host_memory
from bench import session as common
from bench.session import Session, interleave, medians, print_head, probe_caller
from harness import PRELOAD
from workloads.program import BOOST_MODES, Program, perform

COPYING = ("checkpoint", "restore")
STOCK = "stock"
COLUMNS = ("case", "stock ms", "boosted ms", "ratio", "range", "stock GB/s", "boosted GB/s")
COLUMNS_TRACED = ("copy GB/s", "of the link", "threads")
METHOD = (
    "Pairs are checkpoint, restore. Times are medians of {repeat} on the caller's clock, untraced,"
    " after one boosted cycle to warm up; the range is that of the rounds' own ratios. Rates count"
    " the staging buffer. The last three columns are from one more boosted cycle, traced."
)

Times = Sequence[float]  # of a checkpoint and its restore, in ns
Settings = Callable[[str, bool], Mapping[str, object]]  # of a mode, traced or not


@dataclasses.dataclass
class Case:
    rows: Mapping[str, str]  # boost mode: title. They share their stock runs.
    size: str = ""  # none for the model
    ranks: int = 1
    cores: int | None = None


CASES = {
    "1G": Case({"boost": "1 GiB"}, "1G"),
    "4G": Case({"boost": "4 GiB"}, "4G"),
    "32G": Case({"boost": "32 GiB", "keep": "32 GiB, kept buffer"}, "32G"),
    "model": Case({"boost": "PyTorch model"}),
    "ranks": Case({"boost": "two ranks of 4 GiB at once"}, "4G", ranks=2),
    "2cores": Case({"boost": "4 GiB, confined to 2 cores"}, "4G", cores=2),
}


def baseline(other_preload: Path | None) -> dict[str, object]:
    if not other_preload:
        return {}
    return {"LD_PRELOAD": other_preload, **BOOST_MODES["boost"], "CKSCOPE_TRACE": 0}


def settings(session: Session, against: Path | None, mode: str, traced: bool) -> dict[str, object]:
    if mode == STOCK:
        return baseline(against)
    tracing: dict[str, object] = {"CKSCOPE_TRACE": 0}
    if traced:
        (session.folder / mode).mkdir()
        tracing = {"CKSCOPE_SPOOL": session.folder / mode}
    return {"LD_PRELOAD": PRELOAD, **BOOST_MODES[mode], **tracing}


def run_probe(session: Session, case: Case, repeat: int, env: Mapping[str, object]) -> list[Any]:
    """A fresh target."""
    flags = [f"--ranks={case.ranks}", f"--repeat={repeat}"]
    flags.append("--size=32M" if session.replayed else f"--size={case.size}")
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[: case.cores]))
    return probe_caller(session, flags, env, ["taskset", "--cpu-list", cores] if case.cores else [])


def wall_ns(spans: Sequence[Any]) -> int:
    end: int = max(span["start_ns"] + span["duration_ns"] for span in spans)
    start: int = min(span["start_ns"] for span in spans)
    return end - start


def last_of(action: str, records: Sequence[Any], case: Case) -> list[Any]:
    return [record for record in records if record.get("action") == action][-case.ranks :]


def probe_cycle(session: Session, case: Case, env: Settings, mode: str, traced: bool) -> Times:
    repeat = 2 if mode == "keep" else 1  # the first cycle makes the buffer
    lines = run_probe(session, case, repeat, env(mode, traced))
    return [wall_ns(last_of(action, lines, case)) for action in COPYING]


def model_cycles(
    session: Session, env: Settings, modes: Sequence[str]
) -> Callable[[str, bool], Times]:
    """The servers start side by side and stay, because that takes long."""
    servers: dict[tuple[str, bool], Program] = {
        (mode, traced): session.start(
            f"{mode}-{traced}", session.model_command(), **env(mode, traced)
        )
        for mode in modes
        for traced in {False, mode != STOCK}
    }
    for server in servers.values():
        server.ready(common.MODEL_START_SECONDS)

    def cycle(mode: str, traced: bool) -> Times:
        server = servers[mode, traced]
        logits = server.ask("logits")
        times = perform(server, server.pid)
        if server.ask("logits") != logits:
            raise RuntimeError(f"the logits changed in a {mode} cycle")
        return times[1:3]

    return cycle


def pair(values: Sequence[float], form: str) -> str:
    return ", ".join(format(value, form) for value in values)


def median_total(samples: Sequence[Times]) -> float:
    return statistics.median(checkpoint + restore for checkpoint, restore in samples)


def speed_cells(stock: Sequence[Times], boosted: Sequence[Times], staged: int) -> list[str]:
    times = [pair([ns / 1e6 for ns in medians(side)], ".0f") for side in (stock, boosted)]
    rates = [pair([staged / ns for ns in medians(side)], ".1f") for side in (stock, boosted)]
    if not stock:
        return [*times, "", "", *rates]
    ratios = [sum(before) / sum(after) for before, after in zip(stock, boosted)]
    ratio = median_total(stock) / median_total(boosted)
    return [*times, f"**{ratio:.2f}**", f"{min(ratios):.2f} to {max(ratios):.2f}", *rates]


def traced_cells(session: Session, case: Case, mode: str, link: Times) -> tuple[int, list[str]]:
    """Also returns the bytes staged, by all ranks together."""
    operations = session.report(mode)["operations"]
    checkpoints, restores = (last_of(action, operations, case) for action in COPYING)
    boost = checkpoints[0]["boost"]
    if not boost or boost["state"] != "on" or boost["reused"] != (mode == "keep"):
        raise RuntimeError(f"boost did not act as '{mode}' asks: {boost}")
    staged = sum(each["bytes"] for each in checkpoints)
    rates = [
        staged / wall_ns([p for each in ranks for p in each["phases"] if p["name"] == "copy"])
        for ranks in (checkpoints, restores)
    ]
    shares = [rate / limit for rate, limit in zip(rates, link)]
    return staged, [pair(rates, ".1f"), pair(shares, ".0%"), str(boost["threads"])]


def measure(session: Session, case: Case, options: argparse.Namespace, link: Times) -> None:
    modes = [*([] if options.no_stock else [STOCK]), *case.rows]
    env = functools.partial(settings, session, options.against)
    cycle: Callable[[str, bool], Times] = functools.partial(probe_cycle, session, case, env)
    if not case.size:
        cycle = model_cycles(session, env, modes)

    def sample(mode: str) -> Times:
        times = cycle(mode, False)
        name = "other" if mode == STOCK and options.against else mode
        print(f"{name}: {pair([ns / 1e6 for ns in times], '.0f')} ms", file=sys.stderr)
        return times

    cycle("boost", False)  # in a VM, memory is slower the first time it is touched
    samples = interleave({mode: functools.partial(sample, mode) for mode in modes}, options.repeat)
    for mode, title in case.rows.items():
        cycle(mode, True)
        staged, cells = traced_cells(session, case, mode, link)
        session.print_row(
            title, *speed_cells(samples.get(STOCK, []), samples[mode], staged), *cells
        )


def main() -> int:
    parser = common.parser(__doc__, CASES)
    parser.add_argument("--repeat", type=common.positive, default=3, help="rounds; default 3")
    parser.add_argument("--no-stock", action="store_true", help="only boosted runs, for tuning")
    parser.add_argument(
        "--against",
        type=lambda path: Path(path).resolve(),
        metavar="PRELOAD",
        help="in place of stock, boost with this other build of libckscope.so",
    )
    options = parser.parse_args()
    if options.against and not options.against.is_file():
        parser.error(f"--against: there is no file {options.against}")
    names = common.chosen(parser, options.cases, CASES)

    session = Session(options)
    gpu = session.describe_gpu()
    measured = run_probe(session, Case({}, "2M"), 1, {})[0]
    link = [measured["to_host"] / 1e9, measured["to_device"] / 1e9]
    caption = f"{gpu} The link moves {link[0]:.1f} GB/s to the host and {link[1]:.1f} back."
    new, existing = medians(host_memory.copy_rates(options.repeat))
    caption += (
        f" With no GPU involved, all cores together copy {new:.1f} GB/s into new huge pages and"
        f" {existing:.1f} into existing ones."
    )
    if options.against:
        caption += f" The other build is {options.against}, boosted."
    columns = [name.replace(STOCK, "other") if options.against else name for name in COLUMNS]
    print_head(f"{caption} {METHOD.format(repeat=options.repeat)}", *columns, *COLUMNS_TRACED)
    return session.run(
        {name: functools.partial(measure, session, CASES[name], options, link) for name in names}
    )


if __name__ == "__main__":
    sys.exit(main())
