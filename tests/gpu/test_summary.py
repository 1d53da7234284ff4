"""A summary of the real driver's cycle, with the server's labels and its GPU."""

import contextlib
import ctypes
import uuid

from workloads import driver
from workloads.program import perform
from workloads.rig import Rig, check_cycles
from workloads.summary import essentials, spool_bytes

STAND_IN_GPU = "GPU-00000000-0000-0000-0000-0000000000a0"


def first_gpu():
    raw = ctypes.create_string_buffer(16)
    driver.call("cuDeviceGetUuid_v2", raw, 0)
    return f"GPU-{uuid.UUID(bytes=raw.raw)}"


def copies(operation):
    """The driver's other calls may differ from one process to the next."""
    facts, phases, counts, _moved = essentials(operation)
    return facts, phases, counts["memcpy_out"], counts["memcpy_in"]


def test_a_summary_tells_what_a_full_trace_tells(site, folder):
    settings = dict(CKSCOPE_LABELS="model=llama", RANK=1)
    cycles, sizes = {}, {}
    for detail in ("full", "summary"):
        with contextlib.closing(Rig(site, folder / detail)) as rig:
            server = rig.server(256, CKSCOPE_DETAIL=detail, **settings)
            perform(server, server.pid)
            assert server.ask("damage") == []
            cycles[detail], sizes[detail] = rig.report()["operations"], spool_bytes(rig.trace)
            check_cycles(cycles[detail], server.pid)

    assert list(map(copies, cycles["summary"])) == list(map(copies, cycles["full"]))
    assert sizes["summary"] < sizes["full"]
    gpu = STAND_IN_GPU if site.replayed else first_gpu()
    for operation in cycles["summary"]:
        assert (operation["labels"], operation["rank"]) == ({"model": "llama"}, 1)
        assert operation["gpus"] == [gpu]
