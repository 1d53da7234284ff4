"""A newer libcuda on an older kernel module, as under NVIDIA's forward compatibility."""

import shutil

import pytest

import harness
from workloads.program import perform, python
from workloads.rig import calls_named

LIBRARY, MODULE = "595.45.04", "580.178.04"
WITH_MODULE = f"""
mount -t tmpfs modules /sys/module
mkdir /sys/module/nvidia
echo {MODULE} >/sys/module/nvidia/version
exec "$@"
"""


@pytest.fixture
def sink():
    return "spool"


def cycle(rig, library):
    """The stand-in under that version's name. It lays its ioctls out as the module wants them."""
    if harness.run("unshare", "--mount", "true", status=None).returncode:
        pytest.skip("needs a mount namespace")
    copy = shutil.copy(harness.REPLAY / "libcuda.so.1", rig.folder / f"libcuda.so.{library}")
    (rig.folder / "libcuda.so.1").symlink_to(copy)
    command = ["unshare", "--mount", "sh", "-ec", WITH_MODULE, "sh"]
    command += python("workloads.memory_server", 8)
    server = rig.start("server", command, LD_LIBRARY_PATH=rig.folder, CKSCOPE_BOOST=1)
    perform(rig.caller(traced=False), server.pid)
    return harness.report(rig.trace)["operations"][1]


def test_ioctls_go_by_the_module_and_both_versions_are_reported(rig):
    checkpoint = cycle(rig, LIBRARY)
    assert (checkpoint["driver"], checkpoint["kernel_module"]) == (LIBRARY, MODULE)
    frees = calls_named(checkpoint, "UVM_FREE")
    assert frees and all(each["bytes"] > 0 and each["failures"] == 0 for each in frees)
    text = harness.ckscope("report", rig.trace).stdout
    assert f"driver {LIBRARY} on kernel module {MODULE}" in text


@pytest.mark.parametrize(
    "library, state", [("590.48.01", "on"), (LIBRARY, "on"), ("615.10.01", "unknown_driver")]
)
def test_boost_goes_by_the_library(rig, library, state):
    assert cycle(rig, library)["boost"]["state"] == state


def test_the_stand_in_has_no_module(rig):
    assert cycle(rig, f"{MODULE}-replay")["kernel_module"] is None
