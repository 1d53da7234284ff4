"""Unmodified vLLM and `transformers serve` come back in fresh containers, with no option."""

import contextlib
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import harness
from gpu.needs import on_path, real_server
from workloads.container import Container
from workloads.folders import tmpfs_folder
from workloads.inference import act, preloaded

SERVERS = {"vllm": 8000, "transformers": 8001}
ROOM = 100 << 30


class Saved:
    """A server that has answered, and of which only a snapshot is left."""

    def __init__(self, name, volume, kept):
        self.server = real_server(name, port=SERVERS[name])
        self.folder, self.kept = volume / name, kept
        self.folder.mkdir()
        self.snapshot = self.folder / "snapshot"

    def take(self):
        with Container(self.folder) as container:
            pid = self.server.start(container, preloaded(self.folder))
            self.server.first_answer(container, lambda: container.is_running(pid))
            self.text = self.server.ask(container)
            assert act(container, "snapshot", pid, "--check")["ok"]
            report = act(container, "snapshot", pid, "--to", self.snapshot)
        (self.kept / "snapshot.json").write_text(json.dumps(report))
        shutil.copy(self.snapshot / "manifest.json", self.kept)

    def comes_back(self, container):
        report = act(container, "restore", self.snapshot)
        assert self.server.ask(container) == self.text
        return report

    def keep_evidence(self):
        for log in self.folder.glob("*.log"):
            shutil.copy(log, self.kept)
        shutil.copytree(self.folder / "spool", self.kept / "trace")
        (self.kept / "report.txt").write_text(harness.ckscope("report", self.kept / "trace").stdout)


@pytest.fixture(scope="module")
def volume():
    on_path("criu")
    with tmpfs_folder(ROOM) as folder:
        yield folder


def save(name, volume, make_folder):
    saved = Saved(name, volume, make_folder(name))
    try:
        saved.take()
        yield saved
    finally:
        saved.keep_evidence()


@pytest.fixture(scope="module")
def vllm(volume, make_folder):
    yield from save("vllm", volume, make_folder)


@pytest.fixture(scope="module")
def transformers(volume, make_folder):
    yield from save("transformers", volume, make_folder)


@pytest.mark.parametrize("name", SERVERS)
def test_it_comes_back_again_and_again(request, name):
    saved = request.getfixturevalue(name)
    for _ in range(3):
        with Container(saved.folder) as container:
            report = saved.comes_back(container)
        assert "straggler" not in [finding["id"] for finding in report["findings"]]
    with Container(saved.folder) as container:
        assert act(container, "restore", saved.snapshot, "--check")["ok"]


def test_three_replicas_at_once(vllm):
    with Container(vllm.folder) as alone:
        expected = [operation["bytes"] for operation in vllm.comes_back(alone)["operations"]]
    with contextlib.ExitStack() as ending, ThreadPoolExecutor() as pool:
        containers = [ending.enter_context(Container(vllm.folder)) for _ in range(3)]
        for report in pool.map(vllm.comes_back, containers):
            assert sorted(each["bytes"] for each in report["operations"]) == sorted(expected)


def test_two_snapshots_share_a_network(vllm, transformers):
    with Container(vllm.folder) as first, Container(transformers.folder, network=first) as second:
        vllm.comes_back(first)
        transformers.comes_back(second)
        assert vllm.server.ask(second) == vllm.text
