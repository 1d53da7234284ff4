"""A `rig` runs servers and callers on the stand-in driver, once with each sink."""

import contextlib
import os
import shutil
import subprocess

import pytest

import harness
from cli.account import account
from workloads.lttng import Daemon
from workloads.rig import STAND_IN, Rig


@pytest.fixture
def site():
    return STAND_IN


@pytest.fixture(params=["spool", "lttng"])
def sink(request):
    return request.param


@pytest.fixture(scope="session")
def daemon():
    with contextlib.closing(Daemon()) as made:
        yield made


@pytest.fixture
def folder(tmp_path):
    return tmp_path


@pytest.fixture
def rig(request, site, folder, sink):
    daemon = request.getfixturevalue("daemon") if sink == "lttng" else None
    with contextlib.closing(Rig(site, folder, daemon)) as made:
        yield made


@pytest.fixture
def user():
    with account("user") as result:
        yield result


@pytest.fixture(scope="session")
def criu_path():
    """A PATH with a CRIU that works here."""
    path = f"{harness.SOURCE / 'build-criu/bin'}:{os.environ['PATH']}"
    program = shutil.which("criu", path=path)
    if not program or os.getuid() != 0:
        pytest.skip("NOT TESTED WITH CRIU: it needs root and a criu; .ci/unpack-criu gets one")
    check = subprocess.run([program, "check"], capture_output=True, text=True)
    if check.returncode != 0:
        pytest.skip(f"NOT TESTED WITH CRIU: 'criu check' fails here: {check.stderr[-300:]}")
    return path
