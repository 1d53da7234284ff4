"""The checks that need a GPU. README.md beside this file says how to run them."""

import contextlib
import functools
import itertools
import os
import re
from pathlib import Path

import pytest

import harness
from gpu.needs import on_path
from workloads import driver
from workloads.criu import Criu
from workloads.lttng import Daemon
from workloads.rig import STAND_IN, Site

REHEARSAL = os.environ.get("CKSCOPE_GPU_REHEARSE") == "1"


@pytest.fixture(scope="session", autouse=True)
def own_criu():
    """A bundle's CRIU serves where the host has none."""
    os.environ["PATH"] += f":{harness.PRIVATE / 'criu/bin'}"


@pytest.fixture(scope="session", autouse=True)
def site(tmp_path_factory):
    try:
        libcuda = harness.REPLAY / "libcuda.so.1" if REHEARSAL else driver.hold_gpu()
    except OSError as error:
        pytest.skip(f"no GPU: {error}")

    @functools.cache
    def build(compiler, *flags):
        """A bundle has no test programs."""
        program = tmp_path_factory.mktemp("caller") / "caller"
        source = harness.SOURCE / "tests/workloads/caller.c"
        harness.run(on_path(compiler), "-I", harness.SOURCE, source, "-o", program, *flags, "-ldl")
        return program

    def c_caller(way):
        if way == "runtime":
            return build("nvcc", "-DRUNTIME")
        return build("cc", "-DLINKED", libcuda) if way == "linked" else build("cc")

    if REHEARSAL:
        return Site(True, STAND_IN.env, STAND_IN.cuda_checkpoint, c_caller)
    return Site(False, {}, functools.partial(on_path, "cuda-checkpoint"), c_caller)


@pytest.fixture
def sink():
    return "spool"


@pytest.fixture(scope="session")
def daemon():
    with contextlib.closing(Daemon(as_root=True)) as made:
        yield made


@pytest.fixture(scope="session")
def make_folder(tmp_path_factory):
    """For a trace, its reports and the programs' logs."""
    kept = os.environ.get("CKSCOPE_GPU_KEEP")
    parent = Path(kept).resolve() if kept else tmp_path_factory.mktemp("traces")

    def make(title):
        name = re.sub(r"\W+", "-", title).strip("-")
        names = (f"{name}.{number}" if number else name for number in itertools.count())
        path = next(parent / each for each in names if not (parent / each).exists())
        path.mkdir(parents=True)
        return path

    return make


@pytest.fixture
def folder(request, make_folder):
    return make_folder(request.node.name)


@pytest.fixture
def criu(site, folder, tmp_path):
    on_path("criu")
    if os.getuid() != 0:
        pytest.skip("CRIU needs root")
    with contextlib.closing(Criu(site.replayed, tmp_path / "images", logs=folder)) as made:
        yield made
