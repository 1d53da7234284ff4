"""
Zeros that a restore does not write, or keeps off the link. This must pass on a kernel module
before preload/ioctl/gpu_view.c names it, and with each libcuda that the store acts on.
"""

import os
from pathlib import Path

import pytest

from gpu.needs import require
from workloads import folders
from workloads.program import perform, python
from workloads.rig import check_cycles, finding_ids

CYCLES = int(os.environ.get("CKSCOPE_GPU_CYCLES", 100))
MEBIBYTES = 768
ROOM = 3 << 30
START_SECONDS = 180
MODULE_VERSION = Path("/sys/module/nvidia/version")


def keeps_zeros_off_the_link(rig):
    return rig.site.replayed or MODULE_VERSION.read_text().startswith("580.")


def check_random_runs(rig, store, cycles):
    """Stale data in a run of zeros shows, and so does data that a sparse view has lost."""
    server, caller = rig.server(MEBIBYTES, CKSCOPE_STORE=store), rig.caller(traced=False)
    for cycle in range(cycles):
        server.ask("fill_with_runs", cycle)
        perform(caller, server.pid)
        assert server.ask("damage") == [], f"in cycle {cycle}"
        folders.empty(store)

    operations = rig.report()["operations"]
    check_cycles(operations, server.pid, cycles)
    restores = [each["store"] for each in operations[2::4]]
    assert {each["state"] for each in restores} == {"stored"}
    unsent = [each["unsent_bytes"] for each in restores]
    print(f"{operations[0]['driver']}: {sum(unsent) / 1e9:.1f} GB unsent in {cycles} cycles")
    if keeps_zeros_off_the_link(rig):  # the context's own zeros would give one number throughout
        assert len(set(unsent)) > cycles // 3


def test_every_word_survives_random_runs(rig):
    with folders.tmpfs_folder(ROOM) as store:
        check_random_runs(rig, store, CYCLES)


def test_every_word_survives_random_runs_on_a_disk(rig):
    with folders.folder_below(folders.DISK, ROOM) as store:
        check_random_runs(rig, store, 6)


def test_a_cache_of_pytorch_costs_nothing_once_it_is_freed(rig):
    require("torch")
    if rig.site.replayed:
        pytest.skip("PyTorch does not run on the stand-in")
    with folders.tmpfs_folder(ROOM) as store:
        server = rig.start("server", python("gpu.zeros_server"), CKSCOPE_STORE=store)
        caller = rig.caller(traced=False)
        server.ready(START_SECONDS).ask("free_cache")
        perform(caller, server.pid)
        server.ask("allocate_cache")
        assert server.ask("is_intact")
        assert "many_zeros" not in finding_ids(rig.report())

        perform(caller, server.pid)
        assert server.ask("is_intact")
        assert "many_zeros" in finding_ids(rig.report())
