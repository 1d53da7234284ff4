"""The published overheads rest on this arithmetic."""

import random
import statistics

import pytest

from bench.pairs import added_cells, shift
from bench.session import turns


# The sums of ranks that Wilcoxon's exact test rejects at 5%, two-sided: this one and below.
@pytest.mark.parametrize("count, critical", [(6, 0), (8, 3), (12, 13), (20, 52)])
def test_the_interval_is_wilcoxons(count, critical):
    draw = random.Random(count).random
    differences = [draw() for _ in range(count)]
    middles = sorted((a + b) / 2 for i, a in enumerate(differences) for b in differences[i:])
    assert shift(differences)[1] == (middles[critical], middles[-1 - critical])


@pytest.mark.parametrize("count", [6, 10, 20])
def test_the_interval_holds_the_true_cost_95_times_in_100(count):
    draw = random.Random(count).gauss
    intervals = [shift([draw(30, 50) for _ in range(count)])[1] for _ in range(2000)]
    assert 0.94 < statistics.mean(low <= 30 <= high for low, high in intervals) < 0.98


def test_a_stall_does_not_count_as_a_cost():
    base = [100e6] * 10
    assert added_cells(base, [101e6] * 9 + [900e6])[:2] == ["+1.000", "+1.0%"]


def test_five_pairs_give_no_interval():
    assert added_cells([100] * 5, [101] * 5)[2] == "too few pairs"


def test_in_a_square_everyone_has_each_turn_and_each_place():
    names = list("abcde")
    square = list(turns(names, len(names)))
    assert all(sorted(line) == names for line in [*square, *zip(*square)])
