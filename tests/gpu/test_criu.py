"""CRIU with its CUDA plugin, on a traced process."""

import pytest

import harness
from workloads.program import ACTIONS, BOOST_MODES, perform
from workloads.rig import check_cycles


@pytest.mark.parametrize("mode", ["stock", "boost", "keep_sparse"])
def test_one_report_shows_the_dump_and_the_restore(rig, criu, mode):
    server = rig.server(256, **BOOST_MODES[mode])
    server.ask("fill", 1, 25)
    criu.dump(server)
    criu.restore()
    assert server.ask("damage") == []
    server.ask("fill", 2, 25)
    perform(rig.caller(traced=False), server.pid)
    assert server.ask("damage") == []
    check_cycles(rig.report()["operations"], server.pid, cycles=2)


def test_an_image_restored_without_its_spool_folder_makes_it_again(rig, criu):
    server = rig.server(64)
    criu.dump(server)
    rig.trace.rename(rig.folder / "moved")
    criu.restore()
    perform(rig.caller(traced=False), server.pid)
    assert server.ask("damage") == []
    assert server.log.read_text() == ""  # none of its events is missing
    actions = [each["action"] for each in harness.report(rig.trace)["operations"]]
    assert actions == ["restore", "unlock", *ACTIONS]


def test_zeros_take_no_room_in_a_sparse_image(rig, criu):
    mebibytes, zero_percent = 512, 75
    sizes = {}
    for mode in ("boost", "sparse"):
        server = rig.server(mebibytes, **BOOST_MODES[mode])
        server.ask("fill", 1, zero_percent)
        sizes[mode] = criu.dump(server)
        criu.restore()
        assert server.ask("damage") == []
    print("image bytes:", sizes)
    assert sizes["boost"] - sizes["sparse"] > (mebibytes << 20) // 3
