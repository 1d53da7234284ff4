"""Boost beneath the stand-in driver, in each way that the driver may use its buffers."""

import os
import re
from pathlib import Path

import pytest

from workloads.footprint import threads
from workloads.program import ACTIONS, BOOST_MODES, perform
from workloads.rig import check_cycles, finding_ids

DRIVERS = {
    "usual": {},
    "threads": {"CKSCOPE_REPLAY_BUFFERS": 3, "CKSCOPE_REPLAY_THREADS": 3},
    "fixed": {"CKSCOPE_REPLAY_MAP_FIXED": 1},
}


@pytest.fixture
def sink():
    return "spool"


def boost_of_a_cycle(rig, server):
    perform(rig.caller(traced=False), server.pid)
    assert server.ask("damage") == []
    return rig.report()["operations"][-3]["boost"]


@pytest.mark.parametrize("driver", DRIVERS)
@pytest.mark.parametrize("mode", ["boost", "keep_sparse"])
def test_every_byte_survives(rig, mode, driver):
    server = rig.server(24, CKSCOPE_BOOST_THREADS=3, **BOOST_MODES[mode], **DRIVERS[driver])
    for cycle in range(3):
        server.ask("fill", cycle, 50)
        boost = boost_of_a_cycle(rig, server)
    assert (boost["state"], boost["threads"]) == ("on", 3)
    assert boost["reused"] == (mode == "keep_sparse" and driver != "fixed")
    assert ("keeps no buffer" in server.log.read_text()) == (
        mode == "keep_sparse" and driver == "fixed"
    )
    assert (boost["zero_bytes"] > 0) == (mode == "keep_sparse")
    check_cycles(rig.report()["operations"], server.pid, cycles=3)


@pytest.mark.parametrize("place", ["checkpoint", "copy-out", "restore", "copy-in"])
def test_a_failed_operation_can_be_tried_again(rig, place):
    failing = {"CKSCOPE_REPLAY_FAIL": place, "CKSCOPE_REPLAY_FAIL_TIMES": 1}
    server = rig.server(24, **BOOST_MODES["keep_sparse"], CKSCOPE_REPLAY_RUIN=0, **failing)
    caller = rig.caller()
    failed = 1 if place in ("checkpoint", "copy-out") else 2
    perform(caller, server.pid, *ACTIONS[:failed])
    assert caller.ask(ACTIONS[failed], server.pid)["result"] != 0
    perform(caller, server.pid, *ACTIONS[failed:])
    assert server.ask("damage") == []


def test_the_pool_follows_the_affinity_mask(rig):
    server = rig.server(CKSCOPE_BOOST=1)
    for thread in threads(server.pid):
        os.sched_setaffinity(thread, [min(os.sched_getaffinity(0))])
    assert boost_of_a_cycle(rig, server)["threads"] == 1


def test_it_stays_out_of_an_unknown_conversation_and_says_so(rig):
    other = {"CKSCOPE_REPLAY_PROTOCOL": "other"}
    server = rig.server(CKSCOPE_BOOST=1, **other)
    perform(rig.caller(**other), server.pid)
    assert server.ask("damage") == []
    assert "boost stays off" in server.log.read_text()
    assert "boost_stayed_out" in finding_ids(rig.report())


@pytest.mark.parametrize("variable", ["CKSCOPE_BOOST_THREADS", "CKSCOPE_BOOST_KEEP"])
def test_a_bad_setting_is_ignored_with_one_line_at_the_first_action(rig, variable):
    server = rig.server(CKSCOPE_BOOST=1, **{variable: "many"}).ready()
    assert server.log.read_text() == ""
    assert boost_of_a_cycle(rig, server)["state"] == "on"
    (line,) = server.log.read_text().splitlines()
    assert f"{variable}=many is ignored" in line


def test_the_drivers_stdio_and_our_own_last_work_have_names(rig):
    server = rig.server(CKSCOPE_BOOST=1, CKSCOPE_REPLAY_READ_MAPS=1)
    perform(rig.caller(traced=False), server.pid)
    first, *_, last = rig.report()["operations"][2]["phases"]
    assert {call["name"]: call["count"] for call in first["calls"]}["read_maps"] == 1
    assert {call["name"]: call["count"] for call in last["calls"]}["boost_end"] == 1


@pytest.mark.parametrize("traced, boosted", [(0, 0), (0, 1), (1, 0)])
def test_the_table_of_fds_grows_before_a_checkpoint_has_to_wait_for_that(rig, traced, boosted):
    server = rig.server(CKSCOPE_TRACE=traced, CKSCOPE_BOOST=boosted).ready()
    size = re.search(r"FDSize:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[1]
    assert (int(size) > 512) == bool(traced or boosted)
