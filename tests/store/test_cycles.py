"""Whole cycles through the store, under each checkpointer and in each way of the driver's."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from workloads import footprint
from workloads.program import ACTIONS, perform
from workloads.rig import check_cycles

DRIVERS = {
    "usual": {},
    "threads": {"CKSCOPE_REPLAY_BUFFERS": 3, "CKSCOPE_REPLAY_THREADS": 2},
    "fixed": {"CKSCOPE_REPLAY_MAP_FIXED": 1},
}


def stores_of(rig):
    return [each["store"] for each in rig.report()["operations"] if each["mode"] == "store"]


@pytest.mark.parametrize("driver", DRIVERS)
def test_every_byte_survives(rig, store, driver):
    server = rig.server(24, CKSCOPE_STORE=store, **DRIVERS[driver])
    for cycle in range(2):
        server.ask("fill", cycle, 50)
        perform(rig.caller(traced=False), server.pid)
        assert server.ask("damage") == []
    assert server.finish() == 0 and server.log.read_text() == ""
    check_cycles(rig.report()["operations"], server.pid, cycles=2)
    assert [each["state"] for each in stores_of(rig)] == ["stored"] * 4


def test_the_guard_pages_go_with_the_buffer(rig, store):
    server = rig.server(8, CKSCOPE_STORE=store, CKSCOPE_TRACE=0, **DRIVERS["fixed"])
    caller, sizes = rig.caller(traced=False), []
    for _ in range(3):
        perform(caller, server.pid)
        sizes.append(footprint.inaccessible_bytes(server.pid))
    assert sizes[1] == sizes[2]


@pytest.mark.parametrize("way", ["cuda-checkpoint", "itself"])
def test_it_needs_no_tracing_and_leaves_nothing_in_the_process(rig, store, way):
    server = rig.server(64, CKSCOPE_STORE=store, CKSCOPE_TRACE=0)
    caller = server if way == "itself" else rig.caller(way, traced=False)
    threads, memory = footprint.threads(server.pid), footprint.own_memory(server.pid)
    perform(caller, server.pid, "lock", "checkpoint")
    held = [*footprint.open_files(server.pid), *footprint.mapped_files(server.pid)]
    assert not any(str(store) in path for path in held)
    assert footprint.threads(server.pid) == threads
    assert footprint.own_memory(server.pid) < memory - (48 << 20)  # the stand-in's device has left
    perform(caller, server.pid, "restore", "unlock")
    assert server.ask("damage") == []


@pytest.mark.parametrize("sink", ["lttng"])
def test_lttng_carries_its_event(rig, store):
    server = rig.server(CKSCOPE_STORE=store)
    perform(rig.caller(), server.pid, *ACTIONS[:3])
    (file,) = store.iterdir()
    assert [each["path"] for each in stores_of(rig)] == [str(file)] * 2


def test_ranks_share_a_folder(rig, store):
    servers = [rig.server(16, CKSCOPE_STORE=store) for _ in range(4)]
    callers = [rig.caller(traced=False) for _ in servers]
    for seed, server in enumerate(servers):
        server.ask("fill", seed, 20)
    paths = set()
    for actions in ACTIONS[:2], ACTIONS[2:]:
        paths |= set(map(str, store.iterdir()))
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda ours, its: perform(ours, its.pid, *actions), callers, servers))
    assert [server.ask("damage") for server in servers] == [[]] * 4
    assert {each["path"] for each in stores_of(rig)} == paths and len(paths) == 4


@pytest.mark.parametrize("place", ["checkpoint", "copy-out", "restore", "copy-in"])
def test_an_operation_that_the_driver_fails_can_be_tried_again(rig, store, place):
    failing = {"CKSCOPE_REPLAY_FAIL": place, "CKSCOPE_REPLAY_FAIL_TIMES": 1}
    server = rig.server(24, CKSCOPE_STORE=store, CKSCOPE_REPLAY_RUIN=0, **failing)
    caller = rig.caller()
    failed = 1 if place in ("checkpoint", "copy-out") else 2
    perform(caller, server.pid, *ACTIONS[:failed])
    assert caller.ask(ACTIONS[failed], server.pid)["result"] != 0
    perform(caller, server.pid, *ACTIONS[failed:])
    assert server.ask("damage") == []
    assert not list(store.iterdir())


@pytest.mark.parametrize("last", ["checkpoint", "unlock"])
def test_reuse_removes_its_file_at_exit(rig, store, last):
    server, caller = rig.server(CKSCOPE_STORE=store, CKSCOPE_STORE_REUSE=" Yes "), rig.caller()
    perform(caller, server.pid, *ACTIONS, *ACTIONS[: ACTIONS.index(last) + 1])
    assert len(list(store.iterdir())) == 1
    assert server.finish() == 0
    assert not list(store.iterdir())


def test_a_file_may_move_to_the_other_kind_of_folder_behind_a_link(rig, store, tmp_path):
    server, caller = rig.server(CKSCOPE_STORE=store), rig.caller()
    perform(caller, server.pid, "lock", "checkpoint")
    (file,) = store.iterdir()
    (tmp_path / "moved").write_bytes(file.read_bytes())
    file.unlink()
    file.symlink_to(tmp_path / "moved")
    perform(caller, server.pid, "restore", "unlock")
    assert server.ask("damage") == []


def test_the_folder_may_be_typed_relative_and_with_spaces_around(rig):
    (rig.folder / "my store").mkdir()
    server = rig.server(CKSCOPE_STORE=" my store/ ")
    perform(rig.caller(), server.pid, "lock", "checkpoint")
    (name,) = os.listdir(rig.folder / "my store")
    assert os.path.samefile(stores_of(rig)[0]["path"], rig.folder / "my store" / name)


def test_reuse_without_a_store_is_announced(rig):
    server = rig.server(CKSCOPE_STORE_REUSE=1)
    perform(rig.caller(traced=False), server.pid)
    (line,) = server.log.read_text().splitlines()
    assert "CKSCOPE_STORE_REUSE=1 is ignored: it needs CKSCOPE_STORE" in line
