"""A trace may hold any value in any field. No output may crash on one, or come out malformed."""

import json
import random
import struct

import pytest
from harness import ckscope
from report import scenes, transition_scenes
from synthetic import EVENTS, MIB

# Changing these would only make the reader refuse the trace.
SPARED = {"format", "clock_offset_ns"}


def extreme(dice, code):
    if code == "s":
        return dice.choice(["", scenes.HOSTILE, "é" * 190])
    bits = 8 * struct.calcsize(code)
    if code.islower():
        return dice.choice([0, -1, -(1 << bits - 1), (1 << bits - 1) - 1])
    return dice.choice([0, 1, 9, (1 << bits - 1) - 1, (1 << bits) - 1])


def odd_trace(seed):
    dice = random.Random(seed)
    options = dict(host=scenes.HOST, boost=dice.choice([None, scenes.BOOST]))
    makers = [
        lambda: scenes.sweep((2 * MIB, 200 * MIB), pace=lambda *_: options),
        lambda: scenes.ranks((4 * MIB,) * 3),
        lambda: scenes.cycle(4 * MIB, cycles=2, boost=options["boost"]),
        transition_scenes.cold_start,
        transition_scenes.own_tooling,
    ]
    trace = makers[seed % len(makers)]()
    for process in trace.processes:
        for event in process.events:
            odds = 0.3 if event.name.startswith(("store", "transition", "stage", "mark")) else 0.05
            for name, code, _ in EVENTS[event.name][1]:
                if name not in SPARED and dice.random() < odds:
                    event.fields[name] = extreme(dice, code)
    return trace


@pytest.mark.parametrize("seed", range(20))
def test_every_output_survives(tmp_path, seed):
    odd_trace(seed).write(tmp_path)
    for flags in (), ("--verbose", "--predict=8000000T"):
        done = ckscope("report", tmp_path, *flags, status=None)
        assert done.returncode == 0 or "nothing to predict" in done.stderr, done.stderr
    assert json.loads(ckscope("report", tmp_path, "--json").stdout)["operations"]
    assert json.loads(ckscope("export", tmp_path, "--format=perfetto", "-o", "-").stdout)
    ckscope("report", tmp_path, "--html", "-")
    ckscope("export", tmp_path, "--format=csv", "-o", "-")
    done = ckscope("compare", tmp_path, tmp_path, "--fail-above=0", status=None)
    assert done.returncode == 0 or "nothing to compare" in done.stderr, done.stderr
