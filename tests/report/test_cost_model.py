"""The fit, the inputs that matter, and --predict, on traces whose true costs are known."""

import json

import pytest
from harness import ckscope, report
from pytest import approx
from report import scenes
from synthetic import GIB, MS


def predict(folder, size):
    return json.loads(ckscope("report", folder, "--json", "--predict", size).stdout)["predictions"]


def verdicts(folder):
    model = report(folder)["cost_models"][0]
    return [factor["verdict"] for factor in model["inputs"]]


def test_the_fit_finds_each_phases_fixed_cost_and_rate(tmp_path):
    checkpoint, restore = report(scenes.sweep().write(tmp_path))["cost_models"]
    phases = {phase["name"]: phase for phase in checkpoint["phases"]}
    assert (checkpoint["method"], checkpoint["runs"]) == ("fitted", 6)
    assert checkpoint["context_bytes"] == scenes.CONTEXT
    assert phases["allocate"]["rate"] == approx(3e9, rel=0.01)
    assert phases["copy"]["rate"] == approx(6.7e9, rel=0.01)
    assert phases["teardown"]["rate"] is None
    assert phases["teardown"]["fixed_ns"] == approx(59 * MS, rel=0.01)
    assert restore["fixed_ns"] == approx((53 + 4 + 59) * MS, rel=0.01)

    text = ckscope("report", tmp_path, "-v").stdout
    assert "time = fixed + bytes / rate" in text and "the link, at its measured 40.0 GB/s" in text


@pytest.mark.parametrize("size", ["8G", "8GiB", "8 gb", "8192m"])
def test_a_prediction_matches_the_size_when_it_is_tried(tmp_path, size):
    tried = report(scenes.sweep((8 * GIB,), repeats=1).write(tmp_path / "tried"))["operations"]
    predictions = predict(scenes.sweep().write(tmp_path / "sweep"), size)
    assert len(predictions) == 2
    for prediction, operation in zip(predictions, tried[1:3]):
        assert prediction["predicted"] and prediction["action"] == operation["action"]
        assert prediction["duration_ns"] == approx(operation["duration_ns"], rel=0.01)
        assert prediction["host_bytes"] == 8 * GIB + scenes.CONTEXT


def test_the_spread_widens_with_the_reach(tmp_path):
    scenes.sweep(pace=lambda _, repeat: dict(fault_rate=(2.7e9, 3.3e9)[repeat])).write(tmp_path)
    near, far = predict(tmp_path, "1G")[0], predict(tmp_path, "140G")[0]
    assert 10 * MS < near["spread_ns"] < far["spread_ns"] / 10
    text = ckscope("report", tmp_path, "--predict", "140G").stdout
    assert "Prediction for 140 GiB" in text and "+/-" in text and "times the most" in text


def test_one_size_is_scaled_and_says_so(tmp_path):
    tried = report(scenes.cycle(4 * GIB).write(tmp_path / "tried"))["operations"][1]
    prediction = predict(scenes.cycle(GIB).write(tmp_path / "one"), "4G")[0]
    assert (prediction["method"], prediction["spread_ns"]) == ("scaled", None)
    assert prediction["duration_ns"] == approx(tried["duration_ns"], rel=0.01)
    assert "one size" in ckscope("report", tmp_path / "one", "--predict", "4G").stdout


@pytest.mark.parametrize("slow_run", [0, 3])
def test_scatter_never_makes_size_look_free(tmp_path, slow_run):
    paces = (dict(fault_rate=2e8 if run == slow_run else 3e9) for run in range(4))
    scenes.sweep((GIB // 4, GIB // 2), pace=lambda *_: next(paces)).write(tmp_path)
    prediction = predict(tmp_path, "140G")[0]
    assert prediction["method"] == "scaled" and prediction["duration_ns"] > 60_000 * MS


def test_a_cost_that_outgrows_the_line_is_stated(tmp_path):
    paces = (dict(fault_rate=rate) for rate in (3e9, 2.5e9, 2e9))
    bent = scenes.sweep(repeats=1, pace=lambda *_: next(paces)).write(tmp_path / "bent")
    assert ckscope("report", bent, "-v", "--predict=32G").stdout.count("slower per byte") == 2
    straight = scenes.sweep().write(tmp_path / "straight")
    assert "slower per byte" not in ckscope("report", straight, "--predict=32G").stdout


def test_boosted_and_stock_runs_are_not_mixed(tmp_path):
    boosted = dict(boost=scenes.BOOST, fault_rate=1e13, copy_rate=40e9)
    scenes.sweep(pace=lambda _, repeat: boosted if repeat else {}).write(tmp_path)
    models = report(tmp_path)["cost_models"]
    rates = {model["mode"]: model["rate"] for model in models if model["action"] == "checkpoint"}
    assert rates == {"stock": approx(2.07e9, rel=0.01), "boost": approx(39e9, rel=0.01)}


@pytest.mark.parametrize(
    "repeats, pace, verdict",
    [
        (3, lambda count, repeat: dict(fault_rate=3e9 + repeat * 1e8), "no_effect"),
        (3, lambda count, repeat: dict(fault_rate=3e9 + repeat * 1e8 - count * 1e7), "matters"),
        (3, lambda count, repeat: dict(fault_rate=2e9 + repeat * 3e9 - count * 1e7), "unclear"),
        (1, lambda count, repeat: dict(fault_rate=3e9 - count * 1e7), "unclear"),
    ],
    ids=["same", "beyond the noise", "within the noise", "no repeats"],
)
def test_an_input_is_judged_against_the_noise(tmp_path, repeats, pace, verdict):
    scenes.sweep((GIB // 4, 2 * GIB), (1, 64), repeats, pace).write(tmp_path)
    assert verdicts(tmp_path) == ["matters", verdict, "not_varied"]


def test_sizes_too_close_to_differ_are_not_said_not_to_matter(tmp_path):
    assert verdicts(scenes.sweep((GIB, GIB + GIB // 32)).write(tmp_path))[0] == "unclear"


def test_an_input_that_never_varied_alone_has_no_effect_given(tmp_path):
    trace = scenes.sweep((GIB // 4, GIB), (1, 64))
    del trace.processes[3:7]  # the small size in 64 allocations, and the large one in 1
    size = report(trace.write(tmp_path))["cost_models"][0]["inputs"][0]
    assert (size["verdict"], size["effect"]) == ("unclear", None)
    assert "only together with another input" in ckscope("report", tmp_path, "-v").stdout


def test_runs_that_vary_another_input_do_not_dilute_an_effect(tmp_path):
    def effect_of_size(trace, name):
        return report(trace.write(tmp_path / name))["cost_models"][0]["inputs"][0]["effect"]

    sizes = (GIB // 4, 2 * GIB)
    lopsided = scenes.sweep(sizes, (1, 64))
    del lopsided.processes[-2:]  # the large size in 64 allocations
    alone = effect_of_size(scenes.sweep(sizes), "alone")
    assert effect_of_size(lopsided, "lopsided") == approx(alone)


@pytest.mark.parametrize("size", ["", "0", "-4G", "lots", "4X", "1,5G"])
def test_a_bad_size_is_wrong_usage(tmp_path, size):
    done = ckscope("report", scenes.cycle().write(tmp_path), f"--predict={size}", status=2)
    assert done.stderr.count("\n") == 1 and not done.stdout


def test_nothing_is_predicted_from_a_callers_wait(tmp_path):
    done = ckscope("report", scenes.caller_alone().write(tmp_path), "--predict=1G", status=1)
    assert "nothing to predict from" in done.stderr
