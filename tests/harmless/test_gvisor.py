"""Under a real gVisor, whose kernel lacks much that Linux has and lays a process out otherwise."""

import json

import pytest

import harness
from workloads.program import environment, python
from workloads.rig import check_cycles

RUNSC = harness.SOURCE / "build-gvisor/usr/bin/runsc"


@pytest.fixture(scope="module")
def in_sandbox(tmp_path_factory):
    """A sandbox sees the host's files, and what it writes stays in its own memory."""
    if harness.SANITIZED:
        pytest.skip("the plain build is tested under gVisor")
    state = tmp_path_factory.mktemp("runsc")
    runsc = [RUNSC, f"--root={state}", "--network=none", "--ignore-cgroups", "do"]
    if not RUNSC.exists() or harness.run(*runsc, "true", status=None).returncode:
        pytest.skip("NOT TESTED WITH GVISOR: it needs root and the runsc of .ci/unpack-gvisor")
    return lambda *command: harness.run(*runsc, *command, env=environment({})).stdout


@pytest.mark.parametrize(
    "settings, mode",
    [
        ([], "stock"),
        (["CKSCOPE_BOOST=1", "CKSCOPE_BOOST_KEEP=1", "CKSCOPE_BOOST_SPARSE=1"], "boost"),
        (["CKSCOPE_STORE=/dev/shm"], "store"),
        (["CKSCOPE_STORE=/var/tmp", "CKSCOPE_STORE_REUSE=1"], "store"),
    ],
    ids=["stock", "boost", "tmpfs", "disk"],
)
def test_every_byte_survives_and_the_ranks_are_one_job(in_sandbox, settings, mode):
    operations = json.loads(in_sandbox(*python("harmless.sandboxed", *settings)))["operations"]
    for pid in {each["pid"] for each in operations}:
        check_cycles([each for each in operations if each["pid"] == pid], pid, cycles=2)
    assert {each["rank"] for each in operations} == {0, 1}
    assert len({each["server"] for each in operations}) == 1
    assert all(each["caller"] for each in operations)
    assert {each["mode"] for each in operations if each["action"] == "checkpoint"} == {mode}


def test_tmpfs_is_not_taken_for_a_disk_or_said_to_be_mapped(in_sandbox):
    report = json.loads(in_sandbox(*python("harmless.sandboxed", "CKSCOPE_STORE=/dev/shm")))
    stores = [each["store"] for each in report["operations"] if each["store"]]
    assert {store["access"] for store in stores} == {"unmapped"}
    doctor = in_sandbox("sh", "-c", '"$0" doctor --store /dev/shm; true', harness.CKSCOPE)
    assert "streamed, not mapped" in " ".join(doctor.split()) and "huge=always" not in doctor
