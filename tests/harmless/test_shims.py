"""Beside a GPU-sharing shim, every route finds what it finds without us. Also run on a GPU."""

import pytest

from harmless.test_ways_in import FUNCTIONS, LOOKUPS, callers
from harness import PRELOAD, TEST_PROGRAMS
from workloads.program import perform

ROUTES = 9
REFUSED = "allocation 2"


@pytest.fixture
def sink():
    return "spool"


@pytest.fixture
def shim():
    return TEST_PROGRAMS / "libshim.so"


@pytest.fixture
def routes():
    return TEST_PROGRAMS / "routes"


@pytest.mark.parametrize("order", ["{ours}:{shim}", "{shim}:{ours}"])
def test_a_shims_quota_holds_on_every_route(rig, shim, routes, order):
    preloads = order.format(ours=PRELOAD, shim=shim)
    lines = rig.run(routes, env={"LD_PRELOAD": preloads}).stdout.splitlines()
    assert len(lines) == ROUTES and all(line.endswith(REFUSED) for line in lines)


@pytest.mark.parametrize("way", ["linked", *LOOKUPS[:3]])
def test_a_later_shim_is_called_and_the_call_is_traced(rig, shim, way):
    server, caller = rig.server(traced=False), rig.caller(way, LD_PRELOAD=f"{PRELOAD}:{shim}")
    perform(caller, server.pid)
    assert caller.log.read_text() == "shim: lock\n"
    assert callers(rig.report()["operations"]) == [(caller.pid, name) for name in FUNCTIONS]


def test_no_route_finds_a_function_that_the_driver_lacks(rig, routes):
    plain = rig.run(routes, env={"traced": False}).stdout
    assert plain.count("lock 1") == plain.count("allocation 0") == ROUTES
    assert rig.run(routes).stdout == plain
