"""The store gives back every byte, from both kinds of folder and under each checkpointer."""

import os
import time

import pytest

from gpu.needs import require
from workloads import driver, folders, footprint
from workloads.criu import kill
from workloads.program import perform, python
from workloads.rig import check_cycles, outline
from workloads.swapping import check_image_keeps_its_file, check_plain_swaps

CYCLES = int(os.environ.get("CKSCOPE_GPU_STORE_CYCLES", 5))
JAX_SHARES_THE_GPU = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
ROOM = 6 << 30
START_SECONDS = 180  # importing from a cold disk
LONG_SWAP_SECONDS = 35
IMAGE_ALLOWANCE = 100e6  # beyond the server's own memory

on_both_kinds = pytest.mark.parametrize("store", ["tmpfs", "disk"], indirect=True)


@pytest.fixture
def store(request):
    if getattr(request, "param", "tmpfs") == "tmpfs":
        made = folders.tmpfs_folder(ROOM)
    elif folders.file_system(folders.DISK) == "tmpfs":
        pytest.skip(f"{folders.DISK} is no disk")
    else:
        made = folders.folder_below(folders.DISK, ROOM)
    with made as folder:
        yield folder


def stores(operations):
    """Bytes that stayed in memory would pass every other check."""
    found = [each["store"] for each in operations if each["action"] in ("checkpoint", "restore")]
    assert {store and store["state"] for store in found} == {"stored"}
    return found


def check_stored_cycles(rig, server, cycles=1):
    operations = rig.report()["operations"]
    check_cycles(operations, server.pid, cycles)
    return stores(operations)


@on_both_kinds
def test_every_byte_survives_many_cycles(rig, store):
    """The data and the places of its zeros change each time, so nothing stale can pass."""
    server, caller = rig.server(131, CKSCOPE_STORE=store), rig.caller(traced=False)
    for cycle in range(CYCLES):
        server.ask("fill", cycle, 40)
        perform(caller, server.pid, "lock", "checkpoint")
        held = [*footprint.open_files(server.pid), *footprint.mapped_files(server.pid)]
        assert not any(str(store) in path for path in held)
        perform(caller, server.pid, "restore", "unlock")
        assert server.ask("damage") == [], f"in cycle {cycle}"
    paths = {each["path"] for each in check_stored_cycles(rig, server, CYCLES)}
    assert len(paths) == CYCLES


@on_both_kinds
def test_every_byte_survives_many_cycles_in_one_file(rig, store):
    server = rig.server(256, CKSCOPE_STORE=store, CKSCOPE_STORE_REUSE=1)
    caller = rig.caller(traced=False)
    for cycle in range(CYCLES):
        server.ask("change", cycle, 20, 40)
        perform(caller, server.pid)
        assert server.ask("damage") == [], f"in cycle {cycle}"
        assert len(list(store.iterdir())) == 1
    first, *later = [s["written_bytes"] for s in check_stored_cycles(rig, server, CYCLES)[::2]]
    assert all(0 < written < first / 2 for written in later)
    assert server.finish() == 0 and not list(store.iterdir())


@pytest.mark.parametrize("way", ["toggle", "actions"])
def test_plain_swaps_leave_no_file(rig, store, way):
    """It fails if the driver's thread sleeps more often than preload/operation/stops.h expects."""
    server, caller = rig.server(64, CKSCOPE_STORE=store), rig.caller(
        "cuda-checkpoint", traced=False
    )
    check_plain_swaps(server, caller, store, way == "toggle", 4 * CYCLES)


def test_a_long_swap_leaves_no_file(rig, store):
    """A timer of the driver's would wake its thread."""
    server, caller = rig.server(64, CKSCOPE_STORE=store), rig.caller(traced=False)
    perform(caller, server.pid, "lock", "checkpoint")
    time.sleep(1 if rig.site.replayed else LONG_SWAP_SECONDS)
    perform(caller, server.pid, "restore", "unlock")
    assert not list(store.iterdir())


@pytest.mark.parametrize("way", ["toggle", "suspend"])
def test_an_image_of_a_swapped_server_keeps_its_file(rig, criu, store, way):
    server, caller = rig.server(64, CKSCOPE_STORE=store), rig.caller(
        "cuda-checkpoint", traced=False
    )
    check_image_keeps_its_file(server, caller, criu, store, way)


@on_both_kinds
def test_one_image_is_restored_three_times(rig, criu, store):
    server = rig.server(256, CKSCOPE_STORE=store)
    server.ask("fill", 1, 25)
    own_memory = footprint.own_memory(server.pid)
    assert criu.dump(server) < own_memory + IMAGE_ALLOWANCE
    for life in range(3):
        criu.restore()
        assert server.ask("damage") == []
        server.ask("fill", 2 + life)
        kill(server)
    operations = rig.report()["operations"]
    actions = ["lock", "checkpoint", *["restore", "unlock"] * 3]
    assert outline(operations) == [(action, server.pid, "ok") for action in actions]
    assert len({each["path"] for each in stores(operations)}) == 1


def test_an_image_outlives_the_server_that_was_left_running(rig, criu, store):
    server = rig.server(256, CKSCOPE_STORE=store)
    server.ask("fill", 1, 25)
    criu.dump(server, leave_running=True)
    assert server.ask("damage") == []
    server.ask("fill", 2, 25)
    perform(rig.caller(traced=False), server.pid)
    assert server.ask("damage") == []
    kill(server)
    criu.restore()
    assert server.ask("damage") == []
    stores(rig.report()["operations"])


@pytest.mark.parametrize(
    "store, back",
    [("tmpfs", ["restore", "unlock"]), ("disk", ["toggle"])],
    ids=["action", "toggle"],
    indirect=["store"],
)
def test_a_missing_file_is_refused_and_a_retry_works(rig, store, back):
    server = rig.server(64, CKSCOPE_STORE=store)
    caller = rig.caller("cuda-checkpoint", traced=False)
    perform(caller, server.pid, "toggle")
    (file,) = store.iterdir()
    aside = file.rename(store / "aside")
    assert caller.ask(back[0], server.pid)["result"] != 0
    assert str(file) in server.log.read_text()
    ask_state = [rig.site.cuda_checkpoint(), "--get-state", "--pid", server.pid]
    assert rig.run(*ask_state, env={"traced": False}).stdout.strip() == "checkpointed"

    aside.rename(file)
    perform(caller, server.pid, *back)
    assert server.ask("damage") == []
    restores = [each for each in rig.report()["operations"] if each["action"] == "restore"]
    outcomes = [(each["result"], each["store"]["state"]) for each in restores]
    assert outcomes == [(301, "refused"), (0, "stored")]


def start_framework(rig, store, module, *arguments):
    command = python(module, *arguments, "cpu" if rig.site.replayed else "cuda")
    server = rig.start("server", command, CKSCOPE_STORE=store, **JAX_SHARES_THE_GPU)
    return server.ready(START_SECONDS)


def check_computes_the_same(rig, server):
    caller, before = rig.caller(traced=False), server.ask("compute")
    for _ in range(2):
        perform(caller, server.pid)
        assert server.ask("compute") == before


@pytest.fixture
def jax(site, request):
    require("jax")
    if not site.replayed and ".so.595." in driver.hold_gpu():
        request.applymarker(pytest.mark.xfail(reason="libcuda 595 breaks JAX without ckscope too"))


def check_stored_framework(rig, store, kind):
    server = start_framework(rig, store, "gpu.framework_server", kind)
    check_computes_the_same(rig, server)
    check_stored_cycles(rig, server, cycles=2)


def test_graphs_and_pinned_memory_compute_the_same(rig, store):
    require("torch")
    check_stored_framework(rig, store, "graphs")


def test_jax_computes_the_same(jax, rig, store):
    check_stored_framework(rig, store, "jax")


@pytest.mark.parametrize("traced", [False, True], ids=["no preload", "traced"])
def test_jax_without_the_store(jax, rig, traced):
    """Where the test above fails, these tell whether the driver or the tracer is to blame."""
    command = python("gpu.framework_server", "jax", "cpu" if rig.site.replayed else "cuda")
    server = rig.start("server", command, traced=traced, **JAX_SHARES_THE_GPU)
    check_computes_the_same(rig, server.ready(START_SECONDS))


def test_the_logits_survive_criu(rig, criu, store):
    require("torch")
    server = start_framework(rig, store, "gpu.cache_server")
    server.ask("load", 32 if rig.site.replayed else 2048, timeout=START_SECONDS)
    before, own_memory = server.ask("state"), server.ask("own_memory")
    image = criu.dump(server)
    criu.restore()
    assert server.ask("state") == before
    check_stored_cycles(rig, server)
    assert image < own_memory + IMAGE_ALLOWANCE
