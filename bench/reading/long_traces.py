"""Measures each output of a long spool, and of one a tenth as long."""

import argparse
import sys
import tempfile
from pathlib import Path

from harness import CKSCOPE

from bench.reading.run import MEGABYTES_LIMIT, Cost, measure
from bench.reading.shapes import SHAPES

LAST_SECONDS_LIMIT = 1.0

# For ten times the operations. What is quadratic comes to 100.
GROWTH_LIMIT = 25
SHORTEST_TIMED_S = 0.05

OUTPUTS = {
    "text": "report {trace}",
    "verbose": "report {trace} -v",
    "json": "report {trace} --json --history",
    "history": "report {trace} --history --max 1000d",
    "html": "report {trace} --history --html -",
    "csv": "export {trace} --format csv -o -",
    "perfetto": "export {trace} --format perfetto -o -",
    "ctf": "export {trace} --format ctf --redact -o {scratch}",
    "compare": "compare {trace} {trace}",
    "last": "report {trace} --last 1",
}

# Past a stated limit, so it is the refusal that is measured.
REFUSED = {("servers", "compare")}


def cost_of(shape: str, output: str, trace: Path) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        words = [word.format(trace=trace, scratch=scratch) for word in OUTPUTS[output].split()]
        return measure([CKSCOPE, *words], (0, 1) if (shape, output) in REFUSED else (0, 3))


def is_met(shape: str, output: str, cost: Cost, growth: float) -> bool:
    traces = OUTPUTS[output].count("{trace}")
    is_one_swap = shape == "ranks"
    is_prompt = output != "last" or is_one_swap or cost.cpu < LAST_SECONDS_LIMIT
    return is_prompt and growth <= GROWTH_LIMIT and cost.megabytes <= traces * MEGABYTES_LIMIT


def run_shape(shape: str, outputs: list[str], operations: int) -> bool:
    all_met = True
    with tempfile.TemporaryDirectory() as scratch:
        short, long = Path(scratch, "short"), Path(scratch, "long")
        SHAPES[shape](operations // 40, short)
        SHAPES[shape](operations // 4, long)
        for output in outputs:
            tenth, cost = cost_of(shape, output, short), cost_of(shape, output, long)
            growth = cost.cpu / max(tenth.cpu, SHORTEST_TIMED_S)
            met = is_met(shape, output, cost, growth)
            print(
                f"| {shape} | {output} | {cost.wall:.2f} | {cost.cpu:.2f} | {tenth.cpu:.2f} "
                f"| {cost.megabytes:.0f} | {'' if met else 'missed'} |",
                flush=True,
            )
            all_met &= met
    return all_met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--outputs", nargs="+", choices=OUTPUTS, default=list(OUTPUTS))
    parser.add_argument("--operations", type=int, default=50_000)
    options = parser.parse_args()

    print("| shape | output | wall s | CPU s | CPU s of a tenth | peak MB | |\n" + "|---" * 7 + "|")
    met = [run_shape(shape, options.outputs, options.operations) for shape in options.shapes]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
