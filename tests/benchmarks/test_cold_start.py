"""The cold start's benchmark must not pass off one mode, or one size, as another."""

import argparse
import json
import re
from types import SimpleNamespace

import pytest

from bench.cold_start import new_node
from bench.cold_start.__main__ import mebibytes, modes
from bench.cold_start.traces import copying_operations, named_share


@pytest.mark.parametrize("text", ["2G", "2g", " 2 GiB", "2048M", "2gb"])
def test_a_size_may_be_spelt_in_any_usual_way(text):
    assert mebibytes(text) == 2048


@pytest.mark.parametrize(
    "parse, text", [(mebibytes, "32"), (mebibytes, "0G"), (modes, "stor"), (modes, ",")]
)
def test_what_is_unclear_is_refused(parse, text):
    with pytest.raises(argparse.ArgumentTypeError):
        parse(text)


@pytest.mark.parametrize(
    "operation",
    [
        {"action": "lock"},
        {"action": "checkpoint", "mode": "stock"},
        {"action": "checkpoint", "mode": "store", "store": {"state": "memory"}},
    ],
)
def test_a_run_in_which_the_store_did_not_act_is_no_result(operation):
    with pytest.raises(RuntimeError):
        copying_operations({"operations": [operation]}, "store")


def test_only_named_stages_inside_the_wait_count():
    spans = [("criu_memory", 10, 50), ("other", 60, 20), ("ready", 80, 45)]
    stages = [dict(zip(("name", "start_ns", "duration_ns"), span)) for span in spans]
    report = {"origin_unix_ns": 1000, "transitions": [{"stages": stages}]}
    assert named_share(report, start_unix_ns=1000, duration_ns=100) == 0.7


def test_a_transfers_peak_leaves_out_the_benchmarks_own(capsys):
    upload = b"w" * (512 << 20)
    del upload
    transition = {"command": "pull", "duration_ns": 1, "stages": [], "transfer": {"limit": "cpu"}}
    trial = SimpleNamespace(registry=SimpleNamespace(env={}))
    new_node.Trial.transfer(trial, "echo", json.dumps({"transitions": [transition]}))
    assert int(re.search(r"(\d+) MiB", capsys.readouterr().err)[1]) < 512
