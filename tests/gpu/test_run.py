"""Under `ckscope run`, a server has one first start, and then restores with the same text."""

import os
import shlex

import pytest

from gpu.needs import on_path, require
from workloads.folders import tmpfs_folder
from workloads.inference import Inference
from workloads.program import python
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


@pytest.mark.parametrize("name", ["vllm", "transformers"])
def test_a_real_server(site, folder, name):
    command = os.environ.get(f"CKSCOPE_GPU_{name.upper()}")
    if not command:
        pytest.skip(f"CKSCOPE_GPU_{name.upper()} has no command")
    check(Inference(command, os.environ["CKSCOPE_GPU_MODEL"]), 100 << 30, folder, site.env)


def test_two_ranks_with_gloo(site, folder):
    require("torch")
    command = python("gpu.gloo_server", "cpu" if site.replayed else "cuda", "{port}")
    server = Inference(shlex.join(map(str, command)), "")
    check(server, 8 << 30, folder, {**site.env, "GLOO_SOCKET_IFNAME": "lo"})
