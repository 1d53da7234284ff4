"""Runs `ckscope watch`, reads its metrics, and holds them against a report."""

import collections
import contextlib
import math
import re
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import harness

SAMPLE = re.compile(r"ckscope_(\w+)(?:\{(.*)\})? (\S+)")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def get(url: str) -> str:
    """Never through a proxy: every server here is the test's own."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(url, timeout=harness.TIMEOUT) as reply:
        return str(reply.read().decode())


def unescape(value: str) -> str:
    return re.sub(r"\\(.)", lambda match: "\n" if match[1] == "n" else match[1], value)


class Metrics:
    """Names go without "ckscope_"."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.samples = []
        for line in text.split("\n"):
            if line and not line.startswith("#"):
                match = SAMPLE.fullmatch(line)
                assert match, line
                labels = {name: unescape(value) for name, value in LABEL.findall(match[2] or "")}
                self.samples.append((match[1], labels, float(match[3])))

    def series(self, metric: str, **wanted: str) -> list[tuple[dict[str, str], float]]:
        return [
            (labels, value)
            for name, labels, value in self.samples
            if name == metric and wanted.items() <= labels.items()
        ]

    def total(self, metric: str, **wanted: str) -> float:
        return sum(value for _, value in self.series(metric, **wanted))

    def operations(self, **wanted: str) -> float:
        return self.total("operation_duration_seconds_count", **wanted)


class Watch:
    def __init__(self, folder: Path, log: Path, *options: object) -> None:
        self.log = log
        command = [harness.CKSCOPE, "watch", folder, *options]
        with log.open("w") as stderr:
            self.process = subprocess.Popen([str(word) for word in command], stderr=stderr)

    def said(self) -> str:
        return self.log.read_text()

    def wait_to_say(self, pattern: str) -> str:
        deadline = time.monotonic() + harness.TIMEOUT
        while not (match := re.search(pattern, self.said())):
            assert self.process.poll() is None and time.monotonic() < deadline, self.said()
            time.sleep(0.02)
        return match[0]

    @property
    def url(self) -> str:
        return self.wait_to_say(r"http://\S+/metrics")

    def metrics(self) -> Metrics:
        return Metrics(get(self.url))

    def until(self, condition: Callable[[Metrics], object]) -> Metrics:
        deadline = time.monotonic() + harness.TIMEOUT
        while not condition(metrics := self.metrics()):
            assert time.monotonic() < deadline, metrics.text + self.said()
            time.sleep(0.1)
        return metrics

    def close(self) -> None:
        self.process.terminate()
        assert self.process.wait(harness.TIMEOUT) == 0, self.said()


@contextlib.contextmanager
def watching(folder: Path, log: Path, *options: object) -> Iterator[Watch]:
    """On a free port of loopback. It has counted what was there once this returns."""
    with contextlib.closing(Watch(folder, log, "--listen", "127.0.0.1:0", *options)) as watch:
        watch.wait_to_say("serving")
        yield watch


def check_against_report(metrics: Metrics, report: Mapping[str, Any]) -> None:
    expected: dict[tuple[str, frozenset[tuple[str, str]]], float] = collections.defaultdict(float)

    def add(metric: str, value: float, **labels: str) -> None:
        expected[metric, frozenset(labels.items())] += value

    for operation in report["operations"]:
        labels = dict(operation["labels"], action=operation["action"])
        outcome = dict(labels, status=operation["status"])
        add("operation_duration_seconds_count", 1, **outcome)
        add("operation_duration_seconds_sum", operation["duration_ns"] / 1e9, **outcome)
        if operation["status"] != "ok":
            add("operation_failures_total", 1, **labels)
            continue
        add("operation_bytes_total", operation["bytes"] or 0, **labels)
        for phase in operation["phases"]:
            add("phase_seconds_total", phase["duration_ns"] / 1e9, phase=phase["name"], **labels)
            add("phase_bytes_total", phase["bytes"], phase=phase["name"], **labels)
    for transition in report["transitions"]:
        outcome = dict(command=transition["command"], status=transition["status"])
        labels = dict(transition["labels"], **outcome)
        add("transition_duration_seconds_count", 1, **labels)
        add("transition_duration_seconds_sum", transition["duration_ns"] / 1e9, **labels)

    assert metrics.operations() == len(report["operations"])
    for (metric, names), value in expected.items():
        found = metrics.total(metric, **dict(names))
        assert math.isclose(found, value, rel_tol=1e-9), (metric, dict(names), found, value)
