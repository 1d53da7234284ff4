"""What a run's trace says: that the mode really acted, and where the time went."""

import collections
import sys
from collections.abc import Iterable
from typing import Any


def milliseconds(spans: Iterable[Any]) -> str:
    totals: dict[str, float] = collections.defaultdict(float)
    for span in spans:
        totals[span["name"]] += span["duration_ns"] / 1e6
    return ", ".join(f"{name} {total:.0f}" for name, total in totals.items())


def describe(operation: Any) -> str:
    text = f"{operation['action']} {operation['duration_ns'] / 1e6:.0f} ms"
    text += f" ({milliseconds(operation['phases'])})"
    if store := operation.get("store"):
        text += f"; {store['access']}, waited {store['wait_ns'] / 1e6:.0f}"
        text += f", closed {store['close_ns'] / 1e6:.0f}"
    return text


def describe_transition(transition: Any) -> str:
    text = f"ckscope {transition['command']} {transition['duration_ns'] / 1e6:.0f} ms"
    return f"{text} ({milliseconds(transition['stages'])})"


def named_share(report: Any, start_unix_ns: int, duration_ns: int) -> float:
    """Of a wait on our own clock, which also has the command's start: what is in a named stage."""
    start = start_unix_ns - report["origin_unix_ns"]
    end, named_ns = start + duration_ns, 0
    for stage in report["transitions"][0]["stages"]:
        if stage["name"] != "other":
            stage_end = stage["start_ns"] + stage["duration_ns"]
            named_ns += max(min(stage_end, end) - max(stage["start_ns"], start), 0)
    return named_ns / duration_ns


def stage_rate(report: Any, name: str) -> float:
    """In GB/s; 0 if the transition has no such stage."""
    stages = [stage for stage in report["transitions"][0]["stages"] if stage["name"] == name]
    return float(stages[0]["bytes"] / stages[0]["duration_ns"]) if stages else 0.0


def copying_operations(report: Any, mode: str) -> list[Any]:
    """The checkpoints and restores. A store that fell back to memory would still be verified."""
    operations = [op for op in report["operations"] if op["action"] in ("checkpoint", "restore")]
    if not operations:
        raise RuntimeError("the trace has no checkpoint")
    for operation in operations:
        store = operation.get("store")
        if operation["mode"] != mode or (store and store["state"] != "stored"):
            raise RuntimeError(f"{mode} was asked for, and this is {operation['mode']}: {store}")
        print(f"  {describe(operation)}", file=sys.stderr)
    return operations
