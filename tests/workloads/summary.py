"""What a summary must have in common with a full trace."""

from collections import Counter
from pathlib import Path
from typing import Any


def essentials(operation: Any) -> tuple[Any, ...]:
    """What depends neither on the clock, nor on which thread was first to start a phase."""
    counts: Counter[str] = Counter()
    moved: Counter[str] = Counter()
    for call in (call for phase in operation["phases"] for call in phase["calls"]):
        counts[call["name"]] += call["count"]
        moved[call["name"]] += call["bytes"]
    phases = [(phase["name"], phase["bytes"]) for phase in operation["phases"]]
    facts = ("action", "status", "result", "mode", "bytes", "staging_bytes", "staging_buffers")
    return [operation[fact] for fact in facts], phases, counts, moved


def spool_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir())
