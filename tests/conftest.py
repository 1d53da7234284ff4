"""A `rig` runs servers and callers on the stand-in driver, once with each sink."""

import contextlib
import os
import shlex
import shutil
import subprocess
import sys

import pytest

import harness
from cli.account import account
from workloads.lttng import Daemon
from workloads.rig import STAND_IN, Rig

ISOLATED = harness.SOURCE / "tests/isolated"


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(specs):
    """Isolates each worker. Who may make no namespaces can run neither CRIU nor root's daemon."""
    # A tree below /run or /dev/shm would be hidden from the workers.
    if harness.run(ISOLATED, "test", "-e", ISOLATED, status=None).returncode == 0:
        for spec in specs:
            spec.python = shlex.join([str(ISOLATED), sys.executable])


@pytest.fixture(scope="session", autouse=True)
def spare_the_real_home(tmp_path_factory):
    for name in "XDG_CACHE_HOME", "XDG_CONFIG_HOME":
        os.environ[name] = str(tmp_path_factory.mktemp(name))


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


@pytest.fixture
def without_own_criu(tmp_path_factory, monkeypatch):
    """Has the test run a ckscope without the CRIU that ./quickstart may have put into the build."""
    copy = tmp_path_factory.mktemp("build")
    harness.run("cp", "-a", harness.BUILD / "bin", harness.BUILD / "lib", copy)
    harness.run("rm", "-rf", copy / "lib/ckscope/criu")
    monkeypatch.setattr(harness, "CKSCOPE", copy / "bin/ckscope")
    monkeypatch.setattr(harness, "REPLAY", copy / "lib/ckscope/replay")


@pytest.fixture(scope="session")
def criu_path():
    """A PATH with a CRIU that works here. CI may not pass without one."""
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    path = f"{harness.SOURCE / 'build-criu/bin'}:{os.environ['PATH']}"
    program = shutil.which("criu", path=path)
    if not program or os.getuid() != 0:
        give_up("NOT TESTED WITH CRIU: it needs root and a criu, which ./runtests gets for root")
    check = subprocess.run([program, "check"], capture_output=True, text=True)
    if check.returncode != 0:
        give_up(f"NOT TESTED WITH CRIU: 'criu check' fails here: {check.stderr[-300:]}")
    return path
