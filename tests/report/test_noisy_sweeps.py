"""No figure of a cost model is one that cannot be true, however noisy the sweep."""

import json
import random
import re
import statistics

import pytest
from harness import ckscope
from pytest import approx
from synthetic import GIB, MIB, MS, SECOND, US, Trace

LINK = {"checkpoint": 21e9, "restore": 23e9}
CONTEXT = 21 * MIB
SIZES = [(16, 32, 64), (16, 64), (64, 96), (64, 256, 1024), (1024, 2048, 4096, 8192)]

# For each phase, its fixed time and its rate.
STOCK = {
    "checkpoint": dict(allocate=(0, 2e9), setup=(3 * MS, 0), copy=(9 * MS, 4e9), teardown=(MS, 0)),
    "restore": dict(setup=(MS, 0), copy=(20 * MS, 6e9), rebuild=(2 * MS, 0), free=(MS, 12e9)),
}
AT_THE_LINK = {
    "checkpoint": dict(allocate=(20 * US, 13e12), setup=(9 * MS, 0), copy=(4 * MS, 21e9)),
    "restore": dict(setup=(50 * MS, 0), copy=(4 * MS, 23e9), free=(10 * US, 13e12)),
}


def sweep(sizes, repeats, costs, slowdown):
    """Sizes are in MiB. `slowdown()` gives the factor by which one phase is late."""
    trace = Trace()
    probe = trace.process(10, "ckscope")
    link = dict(to_host=int(LINK["checkpoint"]), to_device=int(LINK["restore"]))
    probe.side().emit("probe_link", card="Invented GPU", **link)

    def work(side, phases, size):
        for name, (fixed, rate) in phases.items():
            ns = (fixed + (size / rate * SECOND if rate else 0)) * slowdown()
            side.emit("phase_begin", phase=name)
            side.emit("phase_end", int(ns), phase=name, bytes=size if rate else 0)

    for size in sizes:
        for repeat in range(repeats):
            target, image = trace.process(100 + 2 * len(trace.processes)), size * MIB + CONTEXT
            run = dict(size=size * MIB, allocations=1, increments=3, repeat=repeat, ranks=1)
            probe.side().emit("probe_run", SECOND, target_pid=target.pid, **run)
            for action, phases in costs.items():
                trace.operation(
                    action, target, probe, image, work=lambda side: work(side, phases, image)
                )
    return trace


def noisy_sweep(seed):
    dice = random.Random(seed)
    noise, stalls = dice.choice([0.01, 0.05, 0.2, 0.6]), dice.choice([0, 0, 0.1])

    def slowdown():
        stall = dice.uniform(2, 30) if dice.random() < stalls else 1
        return stall * (1 + dice.expovariate(1 / noise))

    costs = dice.choice([STOCK, AT_THE_LINK])
    return sweep(dice.choice(SIZES), dice.choice([1, 2, 2, 3, 5]), costs, slowdown)


def views(folder, size):
    """The JSON, the text in brief and in full, and the page's data."""
    command, page = ("report", folder, "--predict", size), folder / "page.html"
    found = json.loads(ckscope(*command, "--json", "--html", page).stdout)
    text = " ".join((ckscope(*command).stdout + ckscope(*command, "-v").stdout).split())
    (line,) = re.findall(r'{.*"record":"overview"}', page.read_text())
    return found, text, json.loads(line)


def time_at(line, size):
    return line["fixed_ns"] + (size / line["rate"] * SECOND if line["rate"] else 0)


def slope_error(runs, phase):
    sizes = [run["bytes"] for run in runs]
    times = [
        sum(each["duration_ns"] for each in run["phases"] if phase in (None, each["name"]))
        for run in runs
    ]
    slope, fixed = statistics.linear_regression(sizes, times)
    squares = sum((ns - fixed - slope * size) ** 2 for size, ns in zip(sizes, times))
    return slope, (squares / (len(runs) - 2) / statistics.pvariance(sizes) / len(runs)) ** 0.5


def check_model(model, prediction, runs):
    for size in 0, prediction["host_bytes"]:
        parts = sum(time_at(phase, size) for phase in model["phases"])
        assert time_at(model, size) == approx(parts, rel=1e-6, abs=10)
    assert prediction["duration_ns"] == approx(time_at(model, prediction["host_bytes"]))
    assert prediction["duration_ns"] >= prediction["host_bytes"] / LINK[model["action"]] * SECOND
    assert (prediction["spread_ns"] or 0) < prediction["duration_ns"]
    assert model["inputs"][0]["verdict"] in ("matters", "unclear")
    for line in model, *model["phases"]:
        assert (line["rate"] or 0) < 200 * LINK[model["action"]]
        if model["method"] == "fitted" and line["rate"]:
            slope, error = slope_error(runs, line.get("name"))
            assert slope > 2 * error


def check_card(card, prediction):
    assert card["plot"]["prediction"] == {**prediction, "reach": approx(prediction["reach"], 1e-5)}
    lines = {line["name"]: line["ns"] for line in card["plot"]["lines"]}
    for name, times in lines.items():
        assert all(ns <= total + 1 for ns, total in zip(times, lines["total"])), name
    assert prediction["method"] == "fitted" or "too scattered for a fit" in card["caveat"]


def in_ns(number, unit):
    return float(number) * dict(ns=1, us=US, ms=MS, s=SECOND)[unit]


@pytest.mark.parametrize("seed", range(60))
def test_no_view_has_an_impossible_figure(tmp_path, seed):
    size = ["140G", "140G", "1M", "4000T"][seed % 4]
    found, text, page = views(noisy_sweep(seed).write(tmp_path), size)
    assert len(found["cost_models"]) == len(page["models"]) == 2
    for model, prediction, card in zip(found["cost_models"], found["predictions"], page["models"]):
        runs = [run for run in found["operations"] if run["action"] == model["action"]]
        check_model(model, prediction, runs)
        check_card(card, prediction)

    worded = [[card.get(key) for key in ("rows", "inputs", "caveat")] for card in page["models"]]
    for words in text, json.dumps([page["predictions"], worded]):
        assert not re.search(r"\de[+-]\d|\bnan\b|\binf\b|does not matter", words)
        for time, unit, *spread in re.findall(r"about (\S+) (\w+) \+/- (\S+) (\w+)", words):
            assert in_ns(*spread) <= in_ns(time, unit)
        has_rough = any(each["spread_ns"] is None for each in found["predictions"])
        assert ("is rough" in words) == has_rough


@pytest.mark.parametrize("costs", [STOCK, AT_THE_LINK], ids=["stock", "at the link"])
@pytest.mark.parametrize("seed", range(5))
def test_ordinary_noise_still_gets_a_fit(tmp_path, seed, costs):
    dice = random.Random(seed)
    trace = sweep(SIZES[-1], 3, costs, lambda: dice.uniform(1, 1.1))
    for prediction in views(trace.write(tmp_path), "140G")[0]["predictions"]:
        rates = [rate for _, rate in costs[prediction["action"]].values() if rate]
        truth = 1.05 * sum(140 * GIB / rate * SECOND for rate in rates)
        assert prediction["method"] == "fitted"
        assert prediction["duration_ns"] == approx(truth, rel=0.06)


def test_a_copy_that_hardly_grows_is_held_at_the_links_rate(tmp_path):
    costs = {"restore": dict(copy=(500 * MS, 100e9))}
    (model,) = views(sweep((64, 256, 1024), 2, costs, lambda: 1).write(tmp_path), "140G")[0][
        "cost_models"
    ]
    assert model["rate"] <= LINK["restore"]


def test_scatter_is_named_as_the_reason_for_no_fit(tmp_path):
    delays = iter([3, 1, 1, 1.5, 1.5, 1])
    trace = sweep(SIZES[0], 2, {"restore": dict(copy=(20 * MS, 6e9))}, lambda: next(delays))
    _, text, _ = views(trace.write(tmp_path), "140G")
    assert "A restore has no cost model: its 6 runs are too few or too scattered" in text
    assert "scaled from 6 runs" in text and "one size" not in text
    assert "That is 1687 times the most" in text and "size unclear" in text
