"""What one series of times adds to another, pair by pair, and how sure that is."""

import itertools
import math
import statistics
from collections.abc import Mapping, Sequence

from bench.session import print_head, print_row

UNTRACED = "untraced"
COLUMNS = ("", "median ms", "added ms", "added", "95% interval")
Z_95 = statistics.NormalDist().inv_cdf(0.975)


def shift(differences: Sequence[float]) -> tuple[float, tuple[float, float] | None]:
    """
    The Hodges-Lehmann estimate and Wilcoxon's 95% interval, which needs six pairs. They are nearly
    as sharp as a mean's, and one stall of the host does not move them.
    """
    count = len(differences)
    middles = sorted(
        (first + second) / 2
        for first, second in itertools.combinations_with_replacement(differences, 2)
    )
    spread = math.sqrt(count * (count + 1) * (2 * count + 1) / 24)
    outside = math.floor((len(middles) - 1) / 2 - Z_95 * spread)
    interval = (middles[outside], middles[-1 - outside]) if outside >= 0 else None
    return statistics.median(middles), interval


def added_cells(base: Sequence[float], other: Sequence[float], places: int = 1) -> list[str]:
    added, interval = shift([after - before for before, after in zip(base, other, strict=True)])
    whole = statistics.median(base)
    ends = " to ".join(f"{end / whole:+.{places}%}" for end in interval or ()) or "too few pairs"
    return [f"{added / 1e6:+.3f}", f"{added / whole:+.{places}%}", ends]


def print_pairs(caption: str, samples: Mapping[str, Sequence[float]], places: int = 1) -> None:
    print_head(f"{caption} {len(samples[UNTRACED])} interleaved pairs.", *COLUMNS)
    for name, times in samples.items():
        cells = ["", "", ""] if name == UNTRACED else added_cells(samples[UNTRACED], times, places)
        print_row(name, f"{statistics.median(times) / 1e6:.3f}", *cells)
