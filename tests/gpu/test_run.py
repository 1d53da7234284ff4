"""Under `ckscope run`, a server has one first start, and then restores with the same text."""

import contextlib
import os
import shlex
import shutil

import pytest

import harness
from gpu.needs import on_path, real_server, require
from workloads.folders import tmpfs_folder
from workloads.inference import START_SECONDS, Inference
from workloads.link import Link
from workloads.program import python
from workloads.registry import Registry
from workloads.running import Pods


def check(server, room, kept, env):
    on_path("criu")
    with tmpfs_folder(room) as volume:
        pods = Pods(server, volume, env)
        try:
            with pods.start("first") as (pod, _):
                text = server.ask(pod)
            for _ in range(3):
                with pods.start("restored") as (pod, _):
                    assert server.ask(pod) == text
        finally:
            pods.keep_evidence(kept)


class Nodes(Pods):
    """Its containers reach a registry, at 10 Gb/s."""

    def __init__(self, server, folder, env, registry):
        super().__init__(server, folder, {**env, **registry.env})
        self.registry, self.key = registry, folder / "key"
        self.key.write_bytes(os.urandom(32))

    def arguments(self):
        address = f"oci://{self.registry.host}/model"
        return ["--registry", address, "--key-file", self.key, *super().arguments()]

    @contextlib.contextmanager
    def new_pod(self):
        with super().new_pod() as pod, contextlib.closing(Link(pod, self.registry.port, 1.25e9)):
            yield pod


@pytest.mark.parametrize("name", ["vllm", "transformers"])
def test_a_real_server(site, folder, name):
    check(real_server(name), 100 << 30, folder, site.env)


def test_a_new_node_starts_from_the_registry(site, folder):
    server = real_server("vllm")
    on_path("criu")
    on_path("docker-registry")
    with tmpfs_folder(100 << 30) as volume, contextlib.ExitStack() as ending:
        registry = ending.enter_context(contextlib.closing(Registry(volume / "oci", secure=True)))
        nodes = Nodes(server, volume, site.env, registry)
        ending.callback(nodes.keep_evidence, folder)
        with nodes.start("first") as (pod, _):
            text, log = server.ask(pod), volume / "run-1.log"
            harness.eventually(lambda: b"is pushed as" in log.read_bytes(), START_SECONDS)
        shutil.rmtree(nodes.snapshots)
        with nodes.start("restored") as (pod, _):
            assert server.ask(pod) == text


def test_two_ranks_with_gloo(site, folder):
    require("torch")
    command = python("gpu.gloo_server", "cpu" if site.replayed else "cuda", "{port}")
    server = Inference(shlex.join(map(str, command)), "")
    check(server, 8 << 30, folder, {**site.env, "GLOO_SOCKET_IFNAME": "lo"})
