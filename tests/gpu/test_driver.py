"""Whichever libcuda is on the library path, and whichever kernel module is under it."""

from pathlib import Path

import pytest

from workloads import driver
from workloads.program import perform
from workloads.rig import calls_named, check_cycles


def test_both_versions_are_reported_and_the_ioctls_are_decoded(rig):
    if rig.site.replayed:
        pytest.skip("the stand-in has no kernel module")
    server = rig.server(64)
    perform(rig.caller(), server.pid)
    operations = rig.report()["operations"]
    check_cycles(operations, server.pid)

    checkpoint = operations[1]
    assert driver.hold_gpu().endswith(f"libcuda.so.{checkpoint['driver']}")
    assert f" {checkpoint['kernel_module']} " in Path("/proc/driver/nvidia/version").read_text()
    # Their layouts changed in 590, and the wrong one finds a failure where there is none.
    for name in "UVM_FREE", "UVM_UNREGISTER_CHANNEL":
        calls = calls_named(checkpoint, name)
        assert calls and not any(each["failures"] for each in calls)
