"""`report --history`: each server's trend."""

import json
import random

import pytest
from harness import ckscope
from synthetic import MIB, SECOND, Trace

HOUR = 3600 * SECOND
UTC = {"TZ": "UTC"}


def swapping(cycles=40, slows_at=25):
    """Two servers swap once an hour. One's restores slow down; the other has one outlier."""
    trace, noise = Trace(), random.Random(1)
    llama = trace.process(100, labels="model=llama")
    qwen = trace.process(200, labels="model=qwen")
    for cycle in range(cycles):
        for server, slow in (llama, cycle >= slows_at), (qwen, cycle == 10):
            trace.operation("lock", server)
            trace.operation("checkpoint", server, size=8 * MIB)
            trace.now += HOUR // 2
            rate = (2e7 if slow else 2e8) * noise.uniform(0.97, 1.03)
            trace.operation("restore", server, size=8 * MIB, copy_rate=rate)
            trace.operation("unlock", server)
    return trace


def restores(seconds, apart=HOUR):
    """One server's, whose copies take those times."""
    trace = Trace()
    server = trace.process(100)
    for time in seconds:
        trace.operation("restore", server, size=2 * MIB, copy_rate=2 * MIB / time)
        trace.now += apart
    return trace


@pytest.fixture(scope="module")
def spool(tmp_path_factory):
    return swapping().write(tmp_path_factory.mktemp("spool"))


def history(folder, *options):
    report = json.loads(ckscope("report", folder, "--history", "--json", *options).stdout)
    trends = {
        (server["server"], trend["title"]): trend
        for server in report["history"]
        for trend in server["trends"]
    }
    return report, trends


def test_a_change_is_dated_and_explained(spool):
    report, trends = history(spool)
    assert [server["labels"]["model"] for server in report["history"]] == ["llama", "qwen"]
    trend = trends["model=llama", "restore"]
    (change,) = trend["changes"]
    assert (trend["direction"], change["run"]) == ("slower", 25)
    assert change["start_ns"] == trend["runs"][25]["start_ns"]
    assert change["cause"].startswith("mostly copy")


def test_an_outlier_is_a_tail_and_no_change(spool):
    report, trends = history(spool)
    trend = trends["model=qwen", "restore"]
    times = [report["operations"][run["operation"]]["duration_ns"] for run in trend["runs"]]
    ranked = sorted(times)
    assert (trend["direction"], trend["changes"]) == ("steady", [])
    figures = [trend[f"{name}_ns"] for name in ("median", "p95", "worst", "last")]
    assert figures == [ranked[19], ranked[37], times[10], times[-1]]


@pytest.mark.parametrize(
    "seconds, bars",
    [
        ([1, 1, 300, 1, 1, 2, 2, 2, 2, 2], "▅▅^▅▅█████"),
        ([1] * 20 + [9] * 4, "▂" * 20 + "████"),
        ([1, 9], "▂█"),
    ],
    ids=["an outlier", "a late level", "too few to tell"],
)
def test_an_outlier_flattens_no_other_bar(tmp_path, seconds, bars):
    folder, env = restores(seconds).write(tmp_path), {"LC_ALL": "C.UTF-8"}
    assert f" {bars} " in ckscope("report", folder, "--history", env=env, encoding="utf-8").stdout


def test_the_text_has_a_table_for_each_server(spool):
    text = ckscope("report", spool, "--history", env=UTC).stdout
    llama, qwen = text.split("\nmodel=qwen")
    assert "Changed at 2025-06-16 16:53:" in llama and "Changed" not in qwen
    assert "median" in qwen and "p95" in qwen and "unlock" not in text
    assert "unlock" in ckscope("report", spool, "--history", "-v").stdout


def test_a_failure_is_counted_and_has_no_time(tmp_path):
    trace = Trace()
    trace.operation("restore", trace.process(100), result=2)
    _, trends = history(trace.write(tmp_path))
    trend = trends["pid 100 (server)", "restore"]
    assert (trend["failed"], trend["timed"], trend["median_ns"]) == (1, 0, None)
    assert "1 failed, at 2025-" in ckscope("report", tmp_path, "--history").stdout


def test_a_long_cause_is_not_cut(tmp_path):
    trace = Trace()
    hosts = "a" * 63, "b" * 63
    for host, driver, size in zip(hosts, ("580.178.04", "590.48.01"), (8 * MIB, 512 * MIB)):
        server = trace.process(100, labels="model=llama", host=host, driver=driver)
        for _ in range(4):
            trace.now += HOUR
            trace.operation("restore", server, size=size)
    text = ckscope("report", trace.write(tmp_path), "--history").stdout
    assert f"host {hosts[0]} to {hosts[1]}" in " ".join(text.split())
