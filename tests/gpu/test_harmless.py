"""The real driver beside a shim and under limits: it behaves as it does without us."""

import functools
from concurrent.futures import ThreadPoolExecutor

import pytest

import harness
from gpu.needs import on_path
from harmless.conftest import start_host  # noqa: F401
from harmless.test_limits import (  # noqa: F401
    test_a_generous_limit_leaves_room_for_lttng,
    test_lttng_gives_way_to_the_spool,
    test_the_spool_leaves_the_last_fds_to_the_driver,
)
from harmless.test_shims import *  # noqa: F401, F403
from workloads import driver
from workloads.program import ProgramError, perform


@pytest.fixture(scope="module")
def build(site, tmp_path_factory):
    """A bundle has no test programs."""

    @functools.cache
    def compiled(name, *flags):
        output = tmp_path_factory.mktemp(name) / name
        source = harness.SOURCE / f"tests/harmless/{name}.c"
        compiler = (on_path("cc"), "-D_GNU_SOURCE", "-I", harness.SOURCE)
        harness.run(*compiler, source, "-o", output, *flags, "-ldl")
        return output

    return compiled


@pytest.fixture
def shim(build):
    return build("shim", "-shared", "-fPIC")


@pytest.fixture
def routes(build, site):
    libcuda = harness.REPLAY / "libcuda.so.1" if site.replayed else driver.hold_gpu()
    return build("routes", "-fPIE", "-pie", libcuda)


def test_a_suspended_server_leaves_as_it_does_without_us(rig):
    """A fault in libcuda's own ending would wait for an unlock."""

    def leave(server):
        try:
            return server.finish()
        except ProgramError:
            return "it hangs"

    servers, caller = [rig.server(traced=False), rig.server()], rig.caller(traced=False)
    for server in servers:
        perform(caller, server.pid, "lock", "checkpoint")
    with ThreadPoolExecutor() as pool:
        plain, preloaded = pool.map(leave, servers)
    print(f"without the preload: {plain}; with it: {preloaded}")
    assert preloaded == plain
